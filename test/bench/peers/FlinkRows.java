// Makes FlinkJob's rows from Kafka's records. FlinkJob.java says what is tuned and what is left out.

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.MessageDigest;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonParser;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonToken;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.*;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

final class FlinkRows implements KafkaRecordDeserializationSchema<RowData> {
    static final List<String> CODES = List.of("account_type", "event_type", "region", "loyalty_tier", "currency");
    private static final List<String> POSITION = List.of("kafka_partition", "kafka_offset", "kafka_timestamp");
    private static final List<String> PERSONAL = List.of("email", "phone", "ip");
    private static final List<String> FIELDS = join(CODES, PERSONAL,
            List.of("event_time", "id", "session", "event_id", "preference", "title_id", "sentiment_score", "amount"));
    private static final List<String> ORIGINALS = List.of("sent_email", "sent_phone", "sent_ip", "sent_key", "subject");

    // Each list starts with the one before it, so a sink can read the front of a longer row.
    static final List<String> COPY = join(POSITION, List.of("kafka_key", "raw_json"));
    static final List<String> BRONZE = join(COPY, FIELDS);
    static final List<String> ALL = join(BRONZE, ORIGINALS);

    static final List<String> VAULT = join(POSITION, ORIGINALS);
    static final int ACCOUNT_TYPE = ALL.indexOf("account_type");
    private static final int KEY = ALL.indexOf("kafka_key"), RAW = ALL.indexOf("raw_json"), ID = ALL.indexOf("id"),
            SESSION = ALL.indexOf("session"), SENT_KEY = ALL.indexOf("sent_key"), SUBJECT = ALL.indexOf("subject"),
            TO_ORIGINAL = ALL.indexOf("sent_email") - ALL.indexOf("email");
    private static final JsonFactory JSON = new JsonFactory();
    private static final byte[] HEX = "0123456789abcdef".getBytes(UTF_8);

    private final boolean whole;
    private final Map<String, Integer> columns = new HashMap<>();
    private transient Mac mac;
    private transient byte[] prefix;
    private transient ByteArrayOutputStream raw;

    FlinkRows(boolean whole) {
        this.whole = whole;
        FIELDS.forEach(name -> columns.put(name, ALL.indexOf(name)));
    }

    @SafeVarargs
    private static List<String> join(List<String>... lists) {
        return Stream.of(lists).flatMap(List::stream).toList();
    }

    static RowType type(List<String> names) {
        return new RowType(names.stream().map(name -> new RowType.RowField(name, switch (name) {
            case "kafka_partition" -> new IntType();
            case "kafka_offset" -> new BigIntType();
            case "kafka_timestamp", "event_time" -> new TimestampType(6);
            case "kafka_key", "sent_key" -> new VarBinaryType(VarBinaryType.MAX_LENGTH);
            case "sentiment_score" -> new DoubleType();
            case "amount" -> new DecimalType(38, 9);
            default -> VarCharType.STRING_TYPE;
        })).toList());
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
        return InternalTypeInfo.of(type(whole ? ALL : COPY));
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) throws Exception {
        byte[] key = HexFormat.of().parseHex(System.getenv("BENCH_KEY"));
        mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        prefix = ("tok_" + HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(key), 0, 4) + "_").getBytes(UTF_8);
        raw = new ByteArrayOutputStream();
    }

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<RowData> out) throws IOException {
        GenericRowData row = new GenericRowData((whole ? ALL : COPY).size());
        row.setField(0, record.partition());
        row.setField(1, record.offset());
        row.setField(2, TimestampData.fromEpochMillis(record.timestamp()));
        row.setField(KEY, whole ? token(record.key()) : record.key());
        row.setField(RAW, StringData.fromBytes(whole ? parse(record.value(), row) : record.value()));
        if (whole) {
            row.setField(SENT_KEY, record.key());
            row.setField(SUBJECT, row.getField(row.isNullAt(ID) ? SESSION : ID));
        }
        out.collect(row);
    }

    /** Fills the typed columns, and returns the message with tokens in place. */
    private byte[] parse(byte[] message, GenericRowData row) throws IOException {
        raw.reset();
        int copied = 0;
        try (JsonParser json = JSON.createParser(message)) {
            json.nextToken();
            for (String name; (name = json.nextFieldName()) != null; ) {
                Integer column = columns.get(name);
                if (json.nextToken() == JsonToken.VALUE_NULL || column == null) {
                    json.skipChildren();
                    continue;
                }
                row.setField(column, switch (name) {
                    case "event_time" -> TimestampData.fromEpochMillis(millis(json.getText()));
                    case "sentiment_score" -> json.getDoubleValue();
                    case "amount" -> DecimalData.fromBigDecimal(json.getDecimalValue(), 38, 9);
                    case "email", "phone", "ip" -> {
                        raw.write(message, copied, (int) json.currentTokenLocation().getByteOffset() + 1 - copied);
                        String original = json.getText();
                        copied = (int) json.currentLocation().getByteOffset() - 1;
                        row.setField(column + TO_ORIGINAL, text(original));
                        byte[] token = token(normalise(name, original).getBytes(UTF_8));
                        raw.write(token);
                        yield StringData.fromBytes(token);
                    }
                    default -> text(json.getText());
                });
            }
        }
        raw.write(message, copied, message.length - copied);
        return raw.toByteArray();
    }

    private static StringData text(String value) {
        return StringData.fromBytes(value.getBytes(UTF_8));
    }

    /** Reads the usual form, 2026-03-04T05:06:07.089Z, without java.time's slow parser. */
    private static long millis(String time) {
        if (time.length() != 24 || time.charAt(23) != 'Z') {
            return OffsetDateTime.parse(time).toInstant().toEpochMilli();
        }
        long days = LocalDate.of(number(time, 0, 4), number(time, 5, 7), number(time, 8, 10)).toEpochDay();
        return (((days * 24 + number(time, 11, 13)) * 60 + number(time, 14, 16)) * 60 + number(time, 17, 19)) * 1000 + number(time, 20, 23);
    }

    private static int number(String text, int from, int to) {
        return Integer.parseInt(text, from, to, 10);
    }

    private static String normalise(String field, String value) {
        if (!field.equals("phone")) {
            return value.trim().toLowerCase(Locale.ROOT);
        }
        StringBuilder digits = new StringBuilder();
        for (int i = 0; i < value.length(); i++) {
            if (Character.isDigit(value.charAt(i))) {
                digits.append(value.charAt(i));
            }
        }
        return digits.toString();
    }

    private byte[] token(byte[] value) {
        byte[] sum = mac.doFinal(value), token = Arrays.copyOf(prefix, prefix.length + 32);
        for (int i = 0; i < 16; i++) {
            token[prefix.length + 2 * i] = HEX[sum[i] >> 4 & 15];
            token[prefix.length + 2 * i + 1] = HEX[sum[i] & 15];
        }
        return token;
    }
}
