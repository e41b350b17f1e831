//! Makes the same tokens as the other peers.

use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};

use crate::Result;

/// How a value is made canonical before it is hashed.
#[derive(Clone, Copy)]
pub enum Kind {
    Plain,
    Email,
    Phone,
}

pub struct Tokeniser {
    keyed: Hmac<Sha256>,
    prefix: String,
    canonical: Vec<u8>,
}

impl Tokeniser {
    pub fn new(key: &[u8]) -> Result<Self> {
        let mut prefix = String::from("tok_");
        push_hex(&mut prefix, &Sha256::digest(key)[..4]);
        prefix.push('_');

        Ok(Self {
            keyed: Hmac::new_from_slice(key).map_err(|error| error.to_string())?,
            prefix,
            canonical: Vec::new(),
        })
    }

    /// Overwrites `token`, so that its memory serves again.
    pub fn write(&mut self, token: &mut String, kind: Kind, value: &str) {
        let bytes = value.as_bytes().trim_ascii();
        self.canonical.clear();
        match kind {
            Kind::Plain => self.canonical.extend_from_slice(bytes),
            Kind::Email => self.canonical.extend(bytes.iter().map(u8::to_ascii_lowercase)),
            Kind::Phone => self.canonical.extend(bytes.iter().filter(|byte| byte.is_ascii_digit())),
        }
        let sum = self.keyed.clone().chain_update(&self.canonical).finalize().into_bytes();

        token.clone_from(&self.prefix);
        push_hex(token, &sum[..16]);
    }
}

fn push_hex(text: &mut String, bytes: &[u8]) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let pairs = bytes
        .iter()
        .flat_map(|&byte| [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
    // SAFETY: the digits are ASCII.
    unsafe { text.as_mut_vec() }.extend(pairs);
}
