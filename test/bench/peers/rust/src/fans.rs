//! The whole job on fan events: the lane split, tokens, typed columns and the vault.

use std::borrow::Cow;
use std::path::Path;

use chrono::DateTime;
use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Result;
use crate::kafka::Message;
use crate::lane::{DECIMAL_SCALE, Lane, Numbers};
use crate::tokens::{Kind, Tokeniser};

const BRONZE_TEXTS: [&str; 14] = [
    "account_type",
    "event_type",
    "region",
    "loyalty_tier",
    "currency",
    "id",
    "session",
    "event_id",
    "preference",
    "title_id",
    "email",
    "phone",
    "ip",
    "raw_json",
];
const VAULT_TEXTS: [&str; 4] = ["subject", "email", "phone", "ip"];

/// A string that is copied only if it has an escape. serde would always copy a bare Cow inside an Option.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn text<'a>(field: &'a Option<Text>) -> Option<&'a str> {
    field.as_ref().map(|text| text.0.as_ref())
}

#[derive(Deserialize)]
struct Event<'a> {
    event_time: &'a str,
    sentiment_score: Option<f64>,
    amount: Option<&'a RawValue>, // a float would lose digits
    account_type: Option<Text<'a>>,
    event_type: Option<Text<'a>>,
    region: Option<Text<'a>>,
    loyalty_tier: Option<Text<'a>>,
    currency: Option<Text<'a>>,
    id: Option<Text<'a>>,
    session: Option<Text<'a>>,
    event_id: Option<Text<'a>>,
    preference: Option<Text<'a>>,
    title_id: Option<Text<'a>>,
    email: Option<Text<'a>>,
    phone: Option<Text<'a>>,
    ip: Option<Text<'a>>,
}

/// Where a personal value is in a message, and which token takes its place.
struct Edit {
    start: usize,
    end: usize,
    token: usize,
}

pub struct WholeJob {
    verified: Lane<{ BRONZE_TEXTS.len() }>,
    guest: Lane<{ BRONZE_TEXTS.len() }>,
    vault: Lane<{ VAULT_TEXTS.len() }>,
    tokeniser: Tokeniser,

    // These are of the current message, and are kept for their memory.
    key_token: String,
    tokens: [String; 3],
    edits: Vec<Edit>,
    raw_json: String,
}

impl WholeJob {
    pub fn new(out: &Path, key: &[u8]) -> Result<Self> {
        Ok(Self {
            verified: Lane::new(out.join("verified"), BRONZE_TEXTS),
            guest: Lane::new(out.join("guest"), BRONZE_TEXTS),
            vault: Lane::new(out.join("vault"), VAULT_TEXTS),
            tokeniser: Tokeniser::new(key)?,
            key_token: String::new(),
            tokens: Default::default(),
            edits: Vec::new(),
            raw_json: String::new(),
        })
    }

    pub fn add(&mut self, message: &Message) -> Result<()> {
        let event: Event = serde_json::from_str(message.value)?;
        let event_time = DateTime::parse_from_rfc3339(event.event_time).map_err(|error| error.to_string())?;
        let numbers = Numbers {
            event_time_us: event_time.timestamp_micros(),
            sentiment_score: event.sentiment_score,
            amount: event.amount.map(|amount| parse_decimal(amount.get())).transpose()?,
        };

        let subject = text(&event.id).or(text(&event.session));
        let email = text(&event.email);
        let phone = text(&event.phone);
        let ip = text(&event.ip);
        self.vault.add(message, message.key, [subject, email, phone, ip])?;

        self.tokeniser.write(&mut self.key_token, Kind::Plain, message.key);
        self.tokenise(
            message.value,
            [(Kind::Email, email), (Kind::Phone, phone), (Kind::Plain, ip)],
        );
        let [email_token, phone_token, ip_token] = &self.tokens;

        let texts = [
            text(&event.account_type),
            text(&event.event_type),
            text(&event.region),
            text(&event.loyalty_tier),
            text(&event.currency),
            text(&event.id),
            text(&event.session),
            text(&event.event_id),
            text(&event.preference),
            text(&event.title_id),
            email.and(Some(email_token.as_str())),
            phone.and(Some(phone_token.as_str())),
            ip.and(Some(ip_token.as_str())),
            Some(self.raw_json.as_str()),
        ];
        let lane = match text(&event.account_type) {
            Some("VERIFIED_LINKED") => &mut self.verified,
            _ => &mut self.guest,
        };
        lane.add_typed(message, &self.key_token, texts, numbers)
    }

    pub fn close(self) -> Result<()> {
        self.verified.close()?;
        self.guest.close()?;
        self.vault.close()
    }

    /// Fills `tokens` and `raw_json`. It searches the whole message, since a review may repeat its author's address.
    fn tokenise(&mut self, json: &str, personal: [(Kind, Option<&str>); 3]) {
        self.edits.clear();
        for (token, (kind, value)) in personal.into_iter().enumerate() {
            let Some(value) = value else {
                continue;
            };
            self.tokeniser.write(&mut self.tokens[token], kind, value);
            if value.is_empty() {
                continue;
            }

            let edit = |start| Edit {
                start,
                end: start + value.len(),
                token,
            };
            match only_place(json, value) {
                Some(start) => self.edits.push(edit(start)),
                None => self.edits.extend(memmem::find_iter(json.as_bytes(), value).map(edit)),
            }
        }
        self.edits.sort_unstable_by_key(|edit| edit.start);

        self.raw_json.clear();
        let mut copied = 0;
        for edit in &self.edits {
            if edit.start < copied {
                continue; // one value is inside another
            }
            self.raw_json.push_str(&json[copied..edit.start]);
            self.raw_json.push_str(&self.tokens[edit.token]);
            copied = edit.end;
        }
        self.raw_json.push_str(&json[copied..]);
    }
}

/// Returns where `value` starts, if it is borrowed from `json` and is nowhere else in it.
/// That is the usual case, and `contains` shows it without the cost of building a searcher.
fn only_place(json: &str, value: &str) -> Option<usize> {
    let start = value.as_ptr().addr().checked_sub(json.as_ptr().addr())?;
    let before = json.get(..start)?;
    let after = json.get(start + value.len()..)?;
    if before.contains(value) || after.contains(value) {
        return None;
    }
    Some(start)
}

/// Returns a number such as -12.99 in units of the column's scale.
fn parse_decimal(number: &str) -> Result<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let scale = DECIMAL_SCALE as u32;
    let padding = scale
        .checked_sub(fraction.len() as u32)
        .ok_or("an amount has too many decimals")?;

    let whole = i128::from(whole.parse::<i64>()?).abs();
    let units = whole * 10_i128.pow(scale) + fraction.parse::<i128>()? * 10_i128.pow(padding);
    Ok(if number.starts_with('-') { -units } else { units })
}
