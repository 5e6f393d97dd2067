package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.encoding.Envelope;
import dev.relay.postgres.TableName;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.ToLongBiFunction;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** The last record of each key in some topics, and whether this pipeline wrote it. One thread. */
final class TopicIndex implements AutoCloseable {
    /** The group of the keys whose last record is no row: a delete, a tombstone, or something of another kind. */
    private static final int NO_ROW = 0;

    private static final int PREFIX_BYTES = 2 * Integer.BYTES;

    /**
     * How this pipeline's records are told from those of others.
     *
     * @param origin the value of their {@link KafkaRecords.ORIGIN} header
     * @param unmarked the tables that it sent before records had that header
     */
    record Owner(String origin, String database, Set<TableName> unmarked) {}

    /** Who wrote a record. One that is UNMARKED has all that this pipeline's once had, but so would a shard's. */
    enum Writer {
        THIS_PIPELINE,
        UNMARKED,
        ANOTHER
    }

    /** A key's last record. The digest is of its row. */
    record Row(RecordPosition position, Writer writer, long digest) {
        private static final Writer[] WRITERS = Writer.values();
        private static final int LENGTH = 7;

        @SuppressWarnings("EnumOrdinal") // The file lives no longer than the process.
        private long[] encode() {
            return new long[] {
                position.partition(),
                position.offset(),
                position.timestamp(),
                position.lsn(),
                position.seq(),
                writer.ordinal(),
                digest
            };
        }

        private static Row decode(long[] value) {
            return new Row(
                    new RecordPosition((int) value[0], value[1], value[2], value[3], value[4]),
                    WRITERS[(int) value[5]],
                    value[6]);
        }
    }

    private record Place(String topic, TableName table) {}

    private final TopicScanner scanner;
    private final Owner owner;
    private final byte[] origin;
    private final boolean byPartition;
    private final ToLongBiFunction<TableName, byte[]> digests;
    private final DiskMap rows = new DiskMap(Row.LENGTH);
    private final Map<String, Integer> topicNumbers = new HashMap<>();
    private final Map<Place, TableHistory> histories = new HashMap<>();

    /** With {@code byPartition}, a key that moved when partitions were added counts once in each, as it does for compaction. */
    TopicIndex(TopicScanner scanner, Owner owner, boolean byPartition, ToLongBiFunction<TableName, byte[]> digests) {
        this.scanner = scanner;
        this.owner = owner;
        this.origin = owner.origin().getBytes(UTF_8);
        this.byPartition = byPartition;
        this.digests = digests;
    }

    void catchUp(String topic) {
        scanner.catchUp(topic, this::add);
    }

    TableHistory history(String topic, TableName table) {
        return histories.computeIfAbsent(new Place(topic, table), added -> new TableHistory(histories.size() + 1));
    }

    /** Empty unless the key's last record is a row of this table. Not for an index that is by partition. */
    Optional<Row> row(String topic, TableName table, byte[] key) {
        return Optional.ofNullable(rows.get(prefixed(topic, 0, key)))
                .filter(entry -> entry.group() == history(topic, table).group())
                .map(entry -> Row.decode(entry.value()));
    }

    /** Gives each key whose last record is a row of this table, whoever wrote it. */
    void forEachRow(String topic, TableName table, BiConsumer<byte[], Row> action) {
        rows.forEach(
                history(topic, table).group(),
                (key, value) -> action.accept(Arrays.copyOfRange(key, PREFIX_BYTES, key.length), Row.decode(value)));
    }

    private void add(ConsumerRecord<byte[], byte[]> record) {
        RecordPosition position = RecordPosition.of(record);
        Envelope envelope = Envelope.parse(record.value());
        if (envelope == null) {
            put(record, NO_ROW, new Row(position, Writer.ANOTHER, 0));
            return;
        }
        TableHistory history = history(record.topic(), envelope.table());
        Writer writer = writer(record.headers().lastHeader(KafkaRecords.ORIGIN), envelope, position, history);
        if (envelope.truncate() && writer != Writer.ANOTHER) {
            history.addTruncate(position, writer);
        }
        byte[] after = envelope.after();
        if (after != null && writer == Writer.THIS_PIPELINE) {
            history.addOwnRow();
        }
        put(
                record,
                after == null ? NO_ROW : history.group(),
                new Row(position, writer, after == null ? 0 : digests.applyAsLong(envelope.table(), after)));
    }

    private Writer writer(@Nullable Header mark, Envelope envelope, RecordPosition position, TableHistory history) {
        if (mark != null && Arrays.equals(mark.value(), origin)) {
            return Writer.THIS_PIPELINE;
        }
        boolean looksAlike = position.hasId()
                && (envelope.database() == null || envelope.database().equals(owner.database()));
        if (!looksAlike || !owner.unmarked().contains(envelope.table())) {
            return Writer.ANOTHER;
        }
        if (mark != null) {
            history.addShard();
            return Writer.ANOTHER;
        }
        history.addUnmarked(position);
        return Writer.UNMARKED;
    }

    private void put(ConsumerRecord<byte[], byte[]> record, int group, Row row) {
        if (record.key() != null) {
            rows.put(
                    prefixed(record.topic(), byPartition ? record.partition() : 0, record.key()),
                    new DiskMap.Entry(group, row.encode()),
                    held -> row.position().isBefore(Row.decode(held).position()));
        }
    }

    private byte[] prefixed(String topic, int partition, byte[] key) {
        return ByteBuffer.allocate(PREFIX_BYTES + key.length)
                .putInt(topicNumbers.computeIfAbsent(topic, added -> topicNumbers.size()))
                .putInt(partition)
                .put(key)
                .array();
    }

    @Override
    public void close() {
        rows.close();
        scanner.close();
    }
}
