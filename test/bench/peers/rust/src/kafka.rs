//! Reads a backlog through librdkafka's C interface. The rdkafka crate takes a lock and allocates for each message.

use std::ffi::{CStr, CString, c_char, c_void};
use std::{ptr, slice};

use rdkafka_sys as sys;
use simdutf8::basic::from_utf8;

use crate::Result;

const TIMEOUT_MS: i32 = 60_000;
const FIRST_OFFSET: i64 = 0; // of a new topic, which spares asking the broker

const SETTINGS: [(&CStr, &CStr); 7] = [
    (c"enable.auto.commit", c"false"),
    (c"enable.auto.offset.store", c"false"),
    (c"enable.metrics.push", c"false"),
    (c"fetch.max.bytes", c"2000000"),
    (c"fetch.queue.backoff.ms", c"5"),
    (c"fetch.wait.max.ms", c"100"),
    (c"queued.max.messages.kbytes", c"4096"),
];

pub struct Backlog {
    pub broker: String,
    pub topic: String,
    pub partitions: i32,
    pub messages: u64,
}

pub struct Message<'a> {
    pub partition: i32,
    pub offset: i64,
    pub timestamp_ms: i64,
    pub key: &'a str,
    pub value: &'a str,
}

type Handler<'a> = &'a mut dyn FnMut(&Message) -> Result<()>;

/// What `consume` shares with its callback.
struct Progress<'a> {
    handle: Handler<'a>,
    handled: u64,
    outcome: Result<()>,
}

impl Backlog {
    /// Hands over every message. The client is never destroyed, as the process ends next.
    pub fn consume(&self, handle: Handler) -> Result<()> {
        let queue = self.start()?;
        let mut progress = Progress {
            handle,
            handled: 0,
            outcome: Ok(()),
        };

        while progress.handled < self.messages && progress.outcome.is_ok() {
            let shared = (&raw mut progress).cast();
            // SAFETY: the callback runs on this thread, and only during the call.
            let served = unsafe { sys::rd_kafka_consume_callback_queue(queue, TIMEOUT_MS, Some(on_message), shared) };
            if served <= 0 {
                return Err("Kafka gave an error, or nothing for a minute".into());
            }
        }
        progress.outcome
    }

    /// Starts to fetch every partition into one queue.
    fn start(&self) -> Result<*mut sys::rd_kafka_queue_t> {
        let broker = CString::new(self.broker.as_str())?;
        let topic = CString::new(self.topic.as_str())?;
        let mut reason = [0 as c_char; 512];

        // SAFETY: librdkafka copies the strings, and ends `reason` with a zero. No handle is freed.
        unsafe {
            let config = sys::rd_kafka_conf_new();
            for (name, value) in SETTINGS.into_iter().chain([(c"bootstrap.servers", broker.as_c_str())]) {
                let result =
                    sys::rd_kafka_conf_set(config, name.as_ptr(), value.as_ptr(), reason.as_mut_ptr(), reason.len());
                if result != sys::rd_kafka_conf_res_t::RD_KAFKA_CONF_OK {
                    return Err(format!("set {name:?}: {:?}", CStr::from_ptr(reason.as_ptr())).into());
                }
            }

            let kind = sys::rd_kafka_type_t::RD_KAFKA_CONSUMER;
            let client = sys::rd_kafka_new(kind, config, reason.as_mut_ptr(), reason.len());
            if client.is_null() {
                return Err(format!("make a client: {:?}", CStr::from_ptr(reason.as_ptr())).into());
            }
            let topic = sys::rd_kafka_topic_new(client, topic.as_ptr(), ptr::null_mut());
            if topic.is_null() {
                return Err(format!("open topic {}: {:?}", self.topic, sys::rd_kafka_last_error()).into());
            }

            let queue = sys::rd_kafka_queue_new(client);
            for partition in 0..self.partitions {
                if sys::rd_kafka_consume_start_queue(topic, partition, FIRST_OFFSET, queue) != 0 {
                    return Err(format!("start partition {partition}: {:?}", sys::rd_kafka_last_error()).into());
                }
            }
            Ok(queue)
        }
    }
}

unsafe extern "C" fn on_message(raw: *mut sys::rd_kafka_message_t, shared: *mut c_void) {
    // SAFETY: `consume` lends its Progress.
    let progress = unsafe { &mut *shared.cast::<Progress>() };
    if progress.outcome.is_err() {
        return;
    }

    // SAFETY: librdkafka keeps the message until this function returns.
    let message = unsafe { borrow(&*raw) };
    progress.outcome = message.and_then(|message| (progress.handle)(&message));
    progress.handled += 1;
}

/// # Safety
///
/// `raw` must be a live message of librdkafka's.
unsafe fn borrow(raw: &sys::rd_kafka_message_t) -> Result<Message<'_>> {
    if raw.err != sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR {
        return Err(format!("fetch partition {}: {:?}", raw.partition, raw.err).into());
    }
    if raw.key.is_null() || raw.payload.is_null() {
        return Err("a message has no key or no value".into());
    }

    // SAFETY: neither pointer is null, and each comes with its length.
    unsafe {
        Ok(Message {
            partition: raw.partition,
            offset: raw.offset,
            timestamp_ms: sys::rd_kafka_message_timestamp(raw, ptr::null_mut()),
            key: from_utf8(slice::from_raw_parts(raw.key.cast(), raw.key_len))?,
            value: from_utf8(slice::from_raw_parts(raw.payload.cast(), raw.len))?,
        })
    }
}
