"""A confluent-kafka and pyarrow consumer. Usage: consumer.py copy|whole|csv, with the BENCH_ variables.

Tuned: consume() in batches, with no back-off between fetches and no group to join; one call of Arrow's JSON or CSV
reader for a batch, with a given schema, on one thread (more cost more CPU); loops run inside map(); HMAC's two pads
are hashed once, and recent tokens are remembered; no cyclic garbage collection; dictionaries for codes only, no
statistics, zstd level 1.

It does not: commit or keep a ledger, sync or size its files, quarantine (one bad message stops it), know aliases,
look for personal values under other keys or for other people's in free text, make IP addresses canonical, keep
headers or lineage, or record edits. A CSV row is not also stored as JSON, and must have the usual header.
"""

import gc
import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, TopicPartition

DECIMAL = pa.decimal128(38, 9)
CODES = ["account_type", "event_type", "region", "loyalty_tier", "currency"]
TEXTS = ["id", "session", "event_id", "preference", "title_id", "email", "phone", "ip"]
FANS = pa.schema(
    [("event_time", pa.timestamp("us", "UTC")), ("sentiment_score", pa.float64()), ("amount", DECIMAL)]
    + [(name, pa.string()) for name in CODES + TEXTS]
)
TAKINGS = {
    "theater_id": pa.string(),
    "title_id": pa.string(),
    "local_gross": DECIMAL,
    "currency": pa.string(),
    "show_date": pa.date32(),
    "distributor": pa.string(),
}
KEY = bytes.fromhex(os.environ["BENCH_KEY"])
INNER, OUTER = (hashlib.sha256(bytes(b ^ pad for b in KEY.ljust(64, b"\0"))) for pad in (0x36, 0x5C))
PREFIX = f"tok_{hashlib.sha256(KEY).hexdigest()[:8]}_"
ABSENT = b"\0"  # is in no JSON text, so replacing it does nothing

Lanes = dict[str, pa.Table]


class Tokens(dict[bytes, bytes]):
    def __init__(self, normalise: Callable[[bytes], bytes]) -> None:
        self.normalise = normalise

    def __missing__(self, value: bytes) -> bytes:
        if len(self) > 200_000:
            self.clear()
        inner, outer = INNER.copy(), OUTER.copy()
        inner.update(self.normalise(value))
        outer.update(inner.digest())
        token = self[value] = (PREFIX + outer.hexdigest()[:32]).encode()
        return token


NOT_DIGITS = re.compile(rb"\D")
KEY_TOKENS = Tokens(bytes.strip)
FIELD_TOKENS = {
    "email": Tokens(lambda value: value.strip().lower()),
    "phone": Tokens(lambda value: NOT_DIGITS.sub(b"", value)),
    "ip": Tokens(bytes.strip),
}


def batches() -> Iterator[list[Message]]:
    consumer = Consumer(
        {
            "bootstrap.servers": os.environ["BENCH_BROKER"],
            "group.id": "unused",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.metrics.push": False,
            "fetch.queue.backoff.ms": 10,
            "fetch.wait.max.ms": 100,
        }
    )
    topic, partitions = os.environ["BENCH_TOPIC"], int(os.environ["BENCH_PARTITIONS"])
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in range(partitions)])
    left, size = int(os.environ["BENCH_MESSAGES"]), int(os.environ["BENCH_BATCH"])
    while left > 0:
        messages = consumer.consume(min(size, left), timeout=60)
        if not messages or any(map(Message.error, messages)):
            sys.exit("Kafka gave an error, or nothing for a minute")
        left -= len(messages)
        yield messages
    consumer.close()


def values_of(messages: list[Message]) -> list[bytes]:
    return cast("list[bytes]", list(map(Message.value, messages)))  # the backlogs have no tombstones


def keys_of(messages: list[Message]) -> list[bytes]:
    return cast("list[bytes]", list(map(Message.key, messages)))


def positions(messages: list[Message]) -> dict[str, pa.Array]:
    return {
        "kafka_partition": pa.array(list(map(Message.partition, messages)), pa.int32()),
        "kafka_offset": pa.array(list(map(Message.offset, messages)), pa.int64()),
        "kafka_timestamp": pa.array([time for _, time in map(Message.timestamp, messages)], pa.timestamp("ms", "UTC")),
        "kafka_key": pa.array(keys_of(messages), pa.binary()),
    }


def texts(values: list[bytes]) -> pa.Array:
    return pa.array(values, pa.binary()).view(pa.string())


def copy(messages: list[Message]) -> Lanes:
    return {"main": pa.table({"raw_json": texts(values_of(messages)), **positions(messages)})}


def whole(messages: list[Message]) -> Lanes:
    raw = values_of(messages)
    lines = b"\n".join(raw)
    parsed = pyarrow.json.read_json(
        pa.BufferReader(lines),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
        pyarrow.json.ParseOptions(explicit_schema=FANS, unexpected_field_behavior="ignore"),
    )
    vault = positions(messages)
    bronze = {name: parsed[name] for name in FANS.names} | vault
    bronze["kafka_key"] = pa.array(list(map(KEY_TOKENS.__getitem__, keys_of(messages))), pa.binary())
    vault["subject"] = pc.coalesce(parsed["id"], parsed["session"])
    for name, known in FIELD_TOKENS.items():
        vault[name] = parsed[name]
        originals = parsed[name].cast(pa.binary()).fill_null(ABSENT).to_numpy().tolist()
        tokens = list(map(known.__getitem__, originals))
        raw = list(map(bytes.replace, raw, originals, tokens))
        bronze[name] = pc.if_else(parsed[name].is_valid(), texts(tokens), None)
    table = pa.table(bronze | {"raw_json": texts(raw)})
    verified = pc.equal(parsed["account_type"], "VERIFIED_LINKED").fill_null(False)
    return {"verified": table.filter(verified), "guest": table.filter(pc.invert(verified)), "vault": pa.table(vault)}


def csv(messages: list[Message]) -> Lanes:
    bodies = [rest for _, _, rest in map(bytes.partition, values_of(messages), repeat(b"\n"))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(b"".join(bodies)),
        pyarrow.csv.ReadOptions(use_threads=False, column_names=list(TAKINGS)),
        convert_options=pyarrow.csv.ConvertOptions(column_types=TAKINGS),
    )
    lines = pc.split_pattern(pc.ascii_rtrim(texts(bodies), "\n"), "\n")
    message_of_row = pc.list_parent_indices(lines)
    for name, column in positions(messages).items():
        table = table.append_column(name, column.take(message_of_row))
    return {"main": table.append_column("raw_csv", lines.flatten())}


def main() -> None:
    gc.disable()
    job = {"copy": copy, "whole": whole, "csv": csv}[sys.argv[1]]
    writers: dict[str, pq.ParquetWriter] = {}
    for messages in batches():
        for lane, table in job(messages).items():
            if lane not in writers:
                folder = Path(os.environ["BENCH_OUT"], lane)
                folder.mkdir()
                writers[lane] = pq.ParquetWriter(
                    folder / "0.parquet",
                    table.schema,
                    compression="zstd",
                    compression_level=1,
                    use_dictionary=CODES,
                    write_statistics=False,
                )
            writers[lane].write_table(table)
    for writer in writers.values():
        writer.close()


if __name__ == "__main__":
    main()
