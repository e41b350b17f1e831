"""Reads Iceberg tables for the tests beside it: one JSON request a line in, one answer a line out.

It lives as long as the tests do, since Spark takes longer to start than to read.
"""

import datetime
import functools
import json
import os
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

import pyarrow.parquet
from pyiceberg.catalog.glue import GlueCatalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table import StaticTable
from pyspark.sql import SparkSession

Request = dict[str, Any]
Row = dict[str, Any]


@functools.cache
def spark() -> SparkSession:
    (jar,) = (Path(sys.prefix) / "jars").glob("iceberg-spark-runtime-*.jar")
    scratch = tempfile.mkdtemp(dir=os.getcwd())
    settings = {
        "spark.driver.extraClassPath": str(jar),
        "spark.driver.memory": "768m",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": scratch,
        "spark.sql.session.timeZone": "UTC",
    }
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["SPARK_LOCAL_HOSTNAME"] = "localhost"
    builder = SparkSession.builder.master("local[2]")
    for key, value in settings.items():
        builder = builder.config(key, value)
    return builder.getOrCreate()


@functools.cache
def spark_catalog(kind: str, option: str, value: str) -> str:
    name = f"catalog{spark_catalog.cache_info().currsize}"
    prefix = f"spark.sql.catalog.{name}"
    spark().conf.set(prefix, "org.apache.iceberg.spark.SparkCatalog")
    spark().conf.set(f"{prefix}.type", kind)
    spark().conf.set(f"{prefix}.{option}", value)
    spark().conf.set(f"{prefix}.cache-enabled", "false")
    spark().conf.set(f"{prefix}.rest-metrics-reporting-enabled", "false")
    return name


def read_with_spark(request: Request) -> list[Row]:
    if request["catalog"] == "store":
        warehouse, source, table = request["table"].rsplit("/", 2)
        name = f"{spark_catalog('hadoop', 'warehouse', warehouse)}.{source}.{table}"
    else:
        name = f"{spark_catalog('rest', 'uri', request['catalog'])}.{request['table']}"
    rows = spark().table(name).where(request["filter"] or "true").collect()
    return [row.asDict() for row in rows]


def read_with_pyiceberg(request: Request) -> list[Row]:
    properties = request["properties"] or {}
    if request["catalog"] == "store":
        table = StaticTable.from_metadata(request["table"], properties)
    elif request["catalog"] == "glue":
        table = GlueCatalog("test", **properties).load_table(request["table"])
    else:
        table = RestCatalog("test", uri=request["catalog"]).load_table(request["table"])
    return list(table.scan(row_filter=request["filter"] or "true").to_arrow().to_pylist())


def read_files(request: Request) -> list[Row]:
    """Reads Parquet files by their columns' names, with nothing of Iceberg."""
    return [row for path in request["files"] for row in pyarrow.parquet.ParquetFile(path).read().to_pylist()]


def spell(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat()
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    return str(value)


def bytes_read(reader: str) -> int:
    """Returns all that the reader's process has read so far: data, metadata and sockets."""
    pid = os.getpid()
    if reader == "spark":
        pid = spark().sparkContext._jvm.ProcessHandle.current().pid()
    counters = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(counters["rchar"])


def answer(request: Request) -> dict[str, Any]:
    reader = request["reader"]
    read = {"spark": read_with_spark, "pyiceberg": read_with_pyiceberg, "files": read_files}[reader]
    before = bytes_read(reader)
    rows = read(request)
    return {
        "bytes": bytes_read(reader) - before,
        "rows": [{name: spell(value) for name, value in row.items() if value is not None} for row in rows],
    }


def main() -> None:
    # The JVM inherits standard output, so the answers get a copy of their own.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for line in sys.stdin:
        try:
            result = answer(json.loads(line))
        except Exception:  # noqa: BLE001 - the test that asked reports it
            result = {"error": traceback.format_exc()}
        print(json.dumps(result), file=answers, flush=True)


if __name__ == "__main__":
    main()
