//! Gathers rows into Arrow batches, and writes them to one Parquet file.

use std::fs::{self, File};
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, PrimitiveBuilder, StringBuilder};
use arrow_array::types::{
    ArrowPrimitiveType, Decimal128Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
    TimestampMillisecondType,
};
use arrow_array::{ArrayRef, PrimitiveArray, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::Result;
use crate::kafka::Message;

pub const DECIMAL_SCALE: i8 = 9;
const DECIMAL_PRECISION: u8 = 38;

// A batch ends at either limit, while it is still in the core's cache.
const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 256 << 10; // of messages
const ROW_GROUP_BYTES: usize = 4 << 20;

const CODES: [&str; 5] = ["account_type", "event_type", "region", "loyalty_tier", "currency"];
const ASCENDING: [&str; 4] = ["kafka_partition", "kafka_offset", "kafka_timestamp", "event_time"];

/// The columns of a fan event that are not text.
pub struct Numbers {
    pub event_time_us: i64,
    pub sentiment_score: Option<f64>,
    pub amount: Option<i128>,
}

/// A file with each message's place in Kafka, `N` columns of text, and Numbers in every row or in none.
pub struct Lane<const N: usize> {
    folder: PathBuf,
    writer: Option<ArrowWriter<File>>, // opened by the first batch, which gives the schema
    batch_bytes: usize,

    partition: PrimitiveBuilder<Int32Type>,
    offset: PrimitiveBuilder<Int64Type>,
    timestamp: PrimitiveBuilder<TimestampMillisecondType>,
    key: StringBuilder,
    texts: [(&'static str, StringBuilder); N],
    event_time: PrimitiveBuilder<TimestampMicrosecondType>,
    sentiment_score: PrimitiveBuilder<Float64Type>,
    amount: PrimitiveBuilder<Decimal128Type>,
}

impl<const N: usize> Lane<N> {
    pub fn new(folder: PathBuf, text_names: [&'static str; N]) -> Self {
        Self {
            folder,
            writer: None,
            batch_bytes: 0,
            partition: PrimitiveBuilder::new(),
            offset: PrimitiveBuilder::new(),
            timestamp: PrimitiveBuilder::new(),
            key: StringBuilder::new(),
            texts: text_names.map(|name| (name, StringBuilder::new())),
            event_time: PrimitiveBuilder::new(),
            sentiment_score: PrimitiveBuilder::new(),
            amount: PrimitiveBuilder::new(),
        }
    }

    pub fn add(&mut self, message: &Message, key: &str, texts: [Option<&str>; N]) -> Result<()> {
        self.partition.append_value(message.partition);
        self.offset.append_value(message.offset);
        self.timestamp.append_value(message.timestamp_ms);
        self.key.append_value(key);
        for ((_, column), text) in self.texts.iter_mut().zip(texts) {
            column.append_option(text);
        }

        self.batch_bytes += message.value.len();
        if self.offset.len() < BATCH_ROWS && self.batch_bytes < BATCH_BYTES {
            return Ok(());
        }
        self.write_batch()
    }

    pub fn add_typed(
        &mut self,
        message: &Message,
        key: &str,
        texts: [Option<&str>; N],
        numbers: Numbers,
    ) -> Result<()> {
        self.event_time.append_value(numbers.event_time_us);
        self.sentiment_score.append_option(numbers.sentiment_score);
        self.amount.append_option(numbers.amount);
        self.add(message, key, texts)
    }

    pub fn close(mut self) -> Result<()> {
        if !self.offset.is_empty() {
            self.write_batch()?;
        }
        if let Some(writer) = self.writer {
            writer.close()?;
        }
        Ok(())
    }

    fn write_batch(&mut self) -> Result<()> {
        let batch = self.take_batch()?;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                fs::create_dir(&self.folder)?;
                let file = File::create(self.folder.join("0.parquet"))?;
                let writer = ArrowWriter::try_new(file, batch.schema(), Some(properties()?))?;
                self.writer.insert(writer)
            }
        };

        writer.write(&batch)?;
        if writer.in_progress_size() >= ROW_GROUP_BYTES {
            writer.flush()?;
        }
        Ok(())
    }

    fn take_batch(&mut self) -> Result<RecordBatch> {
        const NULLABLE: bool = true;
        const REQUIRED: bool = false;

        let timestamp = take_numbers(&mut self.timestamp).with_timezone("UTC");
        let mut columns: Vec<(&str, ArrayRef, bool)> = vec![
            ("kafka_partition", Arc::new(take_numbers(&mut self.partition)), REQUIRED),
            ("kafka_offset", Arc::new(take_numbers(&mut self.offset)), REQUIRED),
            ("kafka_timestamp", Arc::new(timestamp), REQUIRED),
            ("kafka_key", take_texts(&mut self.key), REQUIRED),
        ];
        for (name, column) in &mut self.texts {
            columns.push((name, take_texts(column), NULLABLE));
        }

        if !self.event_time.is_empty() {
            let event_time = take_numbers(&mut self.event_time).with_timezone("UTC");
            let sentiment_score = take_numbers(&mut self.sentiment_score);
            let amount = take_numbers(&mut self.amount).with_precision_and_scale(DECIMAL_PRECISION, DECIMAL_SCALE)?;
            columns.push(("event_time", Arc::new(event_time), REQUIRED));
            columns.push(("sentiment_score", Arc::new(sentiment_score), NULLABLE));
            columns.push(("amount", Arc::new(amount), NULLABLE));
        }

        self.batch_bytes = 0;
        Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
    }
}

// A finished builder gives its memory away. These two leave one in its place that will seldom have to grow.

fn take_numbers<T: ArrowPrimitiveType>(column: &mut PrimitiveBuilder<T>) -> PrimitiveArray<T> {
    mem::replace(column, PrimitiveBuilder::with_capacity(BATCH_ROWS)).finish()
}

fn take_texts(column: &mut StringBuilder) -> ArrayRef {
    let next = StringBuilder::with_capacity(BATCH_ROWS, column.values_slice().len() * 5 / 4);
    Arc::new(mem::replace(column, next).finish())
}

fn properties() -> Result<WriterProperties> {
    let mut builder = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_dictionary_enabled(false);
    for name in CODES {
        builder = builder.set_column_dictionary_enabled(name.into(), true);
    }
    for name in ASCENDING {
        builder = builder.set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
    }
    Ok(builder.build())
}
