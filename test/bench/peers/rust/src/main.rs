//! A librdkafka and arrow-rs consumer. Usage: consumer copy|whole, with the BENCH_ variables.
//!
//! Tuned: librdkafka's callback interface, which takes its queue's lock once for many messages; no group to join, a
//! short queue and little back-off between fetches; one thread beside librdkafka's; mimalloc for both; UTF-8 is
//! checked once, with SIMD; serde borrows its strings, and skips undeclared keys; HMAC's two pads are hashed once;
//! buffers are reused or made at their full size; batches that fit in the cache, and row groups of 4 MB; dictionaries
//! for codes only, deltas for offsets and times, no statistics, zstd level 1; link-time optimisation.
//!
//! It does not: commit or keep a ledger, sync or size its files, quarantine (one bad message stops it), know aliases,
//! look for personal values under other keys or for other people's in free text, make IP addresses canonical, keep
//! headers or lineage, or record edits. Its plain copy checks UTF-8, but not JSON.

mod fans;
mod kafka;
mod lane;
mod tokens;

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};

use fans::WholeJob;
use kafka::{Backlog, Message};
use lane::Lane;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(variable("BENCH_OUT")?);
    let backlog = Backlog {
        broker: variable("BENCH_BROKER")?,
        topic: variable("BENCH_TOPIC")?,
        partitions: variable("BENCH_PARTITIONS")?.parse()?,
        messages: variable("BENCH_MESSAGES")?.parse()?,
    };

    match env::args().nth(1).as_deref() {
        Some("copy") => copy(&backlog, &out),
        Some("whole") => whole(&backlog, &out),
        _ => Err("usage: consumer copy|whole".into()),
    }
}

fn variable(name: &str) -> Result<String> {
    env::var(name).map_err(|error| format!("{name}: {error}").into())
}

fn copy(backlog: &Backlog, out: &Path) -> Result<()> {
    let mut lane = Lane::new(out.join("main"), ["raw_json"]);
    backlog.consume(&mut |message: &Message| lane.add(message, message.key, [Some(message.value)]))?;
    lane.close()
}

fn whole(backlog: &Backlog, out: &Path) -> Result<()> {
    let mut job = WholeJob::new(out, &decode_hex(&variable("BENCH_KEY")?)?)?;
    backlog.consume(&mut |message: &Message| job.add(message))?;
    job.close()
}

fn decode_hex(text: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for pair in text.as_bytes().chunks(2) {
        bytes.push(u8::from_str_radix(str::from_utf8(pair)?, 16)?);
    }
    Ok(bytes)
}
