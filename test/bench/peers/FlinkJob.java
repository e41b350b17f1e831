// Flink's Kafka source and Parquet FileSink, in a mini cluster on loopback.
// Usage: FlinkJob copy|whole [empty], with the BENCH_ variables. An empty range shows the cost of starting.
//
// Tuned: batch mode, one chain for each core, object reuse and Flink's internal rows, so that nothing is
// serialised or shuffled; large polls; one pass of Jackson's streaming parser, with tokens spliced into the
// bytes; the parallel collector; dictionaries for codes only, no statistics, zstd level 1.
//
// It does not: checkpoint or keep a ledger, size its files, quarantine (one bad message stops it), know
// aliases, look for personal values in nested objects or free text, make IP addresses canonical, keep headers
// or lineage, or record edits.

import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.formats.parquet.ParquetWriterFactory;
import org.apache.flink.formats.parquet.row.ParquetRowDataBuilder;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.BucketAssigner;
import org.apache.flink.streaming.api.functions.sink.filesystem.OutputFileConfig;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.SimpleVersionedStringSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.OutputFile;

public final class FlinkJob {
    private static final StringData VERIFIED = StringData.fromString("VERIFIED_LINKED");

    public static void main(String[] args) throws Exception {
        boolean whole = args[0].equals("whole"), empty = args.length > 1;
        Configuration settings = new Configuration();
        for (String key : new String[] {
            "rest.address", "rest.bind-address", "jobmanager.bind-host", "jobmanager.rpc.address",
            "taskmanager.bind-host", "taskmanager.host"
        }) {
            settings.setString(key, "127.0.0.1");
        }
        settings.setString("execution.runtime-mode", "BATCH");
        settings.setString("pipeline.object-reuse", "true");
        var flink = StreamExecutionEnvironment.createLocalEnvironment(Runtime.getRuntime().availableProcessors(), settings);

        KafkaSource<RowData> source = KafkaSource.<RowData>builder()
                .setBootstrapServers(System.getenv("BENCH_BROKER"))
                .setTopics(System.getenv("BENCH_TOPIC"))
                .setStartingOffsets(empty ? OffsetsInitializer.latest() : OffsetsInitializer.earliest())
                .setBounded(OffsetsInitializer.latest())
                .setDeserializer(new FlinkRows(whole))
                .setProperty("isolation.level", "read_committed")
                .setProperty("max.poll.records", "10000")
                .setProperty("receive.buffer.bytes", "-1")
                .setProperty("enable.metrics.push", "false")
                .setProperty("register.consumer.metrics", "false")
                .build();
        DataStream<RowData> rows = flink.fromSource(source, WatermarkStrategy.noWatermarks(), "kafka");
        if (whole) {
            write(rows, FlinkRows.BRONZE, row -> VERIFIED.equals(row.getString(FlinkRows.ACCOUNT_TYPE)) ? "verified" : "guest");
            RowType vault = FlinkRows.type(FlinkRows.VAULT);
            int[] columns = FlinkRows.VAULT.stream().mapToInt(FlinkRows.ALL::indexOf).toArray();
            write(rows.map(row -> ProjectedRowData.from(columns).replaceRow(row), InternalTypeInfo.of(vault)),
                    FlinkRows.VAULT, row -> "vault");
        } else {
            write(rows, FlinkRows.COPY, row -> "main");
        }
        flink.execute();
    }

    private interface Lane extends BucketAssigner<RowData, String> {
        String of(RowData row);

        @Override
        default String getBucketId(RowData row, Context context) {
            return of(row);
        }

        @Override
        default SimpleVersionedSerializer<String> getSerializer() {
            return SimpleVersionedStringSerializer.INSTANCE;
        }
    }

    private static void write(DataStream<RowData> rows, List<String> columns, Lane lane) {
        RowType type = FlinkRows.type(columns);
        rows.sinkTo(FileSink.forBulkFormat(new Path(System.getenv("BENCH_OUT")), new ParquetWriterFactory<>(out -> writer(out, type)))
                .withBucketAssigner(lane)
                .withOutputFileConfig(OutputFileConfig.builder().withPartSuffix(".parquet").build())
                .build());
    }

    private static ParquetWriter<RowData> writer(OutputFile out, RowType type) throws IOException {
        var hadoop = new org.apache.hadoop.conf.Configuration(false);
        hadoop.set("parquet.compression.codec.zstd.level", "1");
        hadoop.set("parquet.write.int64.timestamp", "true");
        hadoop.set("parquet.timestamp.time.unit", "micros");
        var builder = new ParquetRowDataBuilder(out, type, true)
                .withConf(hadoop)
                .withCompressionCodec(CompressionCodecName.ZSTD)
                .withRowGroupSize(32L << 20)
                .withPageWriteChecksumEnabled(false)
                .withStatisticsEnabled(false)
                .withSizeStatisticsEnabled(false)
                .withDictionaryEncoding(false);
        FlinkRows.CODES.forEach(code -> builder.withDictionaryEncoding(code, true));
        return builder.build();
    }
}
