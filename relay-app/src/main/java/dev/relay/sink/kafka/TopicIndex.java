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

    /** A key's last record. The digest is of its row, and {@code rowKey} is where its header of that name is kept, or 0. */
    record Row(RecordPosition position, Writer writer, long digest, long rowKey) {
        private static final Writer[] WRITERS = Writer.values();
        private static final int LENGTH = 8;

        @SuppressWarnings("EnumOrdinal") // The file lives no longer than the process.
        private long[] encode() {
            return new long[] {
                position.partition(),
                position.offset(),
                position.timestamp(),
                position.lsn(),
                position.seq(),
                writer.ordinal(),
                digest,
                rowKey
            };
        }

        private static Row decode(long[] value) {
            return new Row(
                    new RecordPosition((int) value[0], value[1], value[2], value[3], value[4]),
                    WRITERS[(int) value[5]],
                    value[6],
                    value[7]);
        }
    }

    private record Place(String topic, TableName table) {}

    private final TopicScanner scanner;
    private final RecordReader reader;
    private final Owner owner;
    private final byte[] origin;
    private final boolean byPartition;
    private final ToLongBiFunction<TableName, byte[]> digests;
    private final DiskMap rows = new DiskMap(Row.LENGTH);
    private final ScratchFile rowKeys = new ScratchFile();
    private final Map<String, Integer> topicNumbers = new HashMap<>();
    private final Map<Place, TableHistory> histories = new HashMap<>();
    private long rowKeysEnd = 1;

    /** With {@code byPartition}, a key that moved when partitions were added counts once in each, as it does for compaction. */
    TopicIndex(
            TopicScanner scanner,
            RecordReader reader,
            Owner owner,
            boolean byPartition,
            ToLongBiFunction<TableName, byte[]> digests) {
        this.scanner = scanner;
        this.reader = reader;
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

    /** Whether any record has had this key. Not for an index that is by partition. */
    boolean hasSeen(String topic, byte[] key) {
        return rows.get(prefixed(topic, 0, key)) != null;
    }

    /** Empty if the record's key is the row's. */
    Optional<String> rowKey(Row row) {
        return row.rowKey() == 0 ? Optional.empty() : Optional.of(new String(rowKeys.getBytes(row.rowKey()), UTF_8));
    }

    /** Gives each key whose last record is a row of this table, whoever wrote it. */
    void forEachRow(String topic, TableName table, BiConsumer<byte[], Row> action) {
        rows.forEach(
                history(topic, table).group(),
                (key, value) -> action.accept(Arrays.copyOfRange(key, PREFIX_BYTES, key.length), Row.decode(value)));
    }

    private void add(ConsumerRecord<byte[], byte[]> record) {
        RecordPosition position = RecordPosition.of(record);
        Envelope envelope = reader.read(record);
        Row gone = new Row(position, Writer.ANOTHER, 0, 0);
        if (envelope == null) {
            put(record, RecordReader.KEY, NO_ROW, gone);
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
        if (record.key() == null) {
            put(record, RecordReader.REPLACED_KEY, NO_ROW, gone);
        }
        if (after == null) {
            put(record, RecordReader.KEY, NO_ROW, gone);
        } else {
            Row row = new Row(position, writer, digests.applyAsLong(envelope.table(), after), keepRowKey(record));
            put(record, RecordReader.KEY, history.group(), row);
        }
    }

    private long keepRowKey(ConsumerRecord<byte[], byte[]> record) {
        byte[] rowKey = byPartition ? null : RecordReader.json(record, RecordReader.KEY);
        if (rowKey == null) {
            return 0;
        }
        long at = rowKeysEnd;
        rowKeysEnd = rowKeys.setBytes(at, rowKey);
        return at;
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

    /** A record without a key counts under the one in a header, and in the queue's order, since no partition keeps that. */
    private void put(ConsumerRecord<byte[], byte[]> record, String header, int group, Row row) {
        boolean isKeyed = record.key() != null;
        byte[] key = isKeyed || byPartition ? record.key() : RecordReader.json(record, header);
        if (key != null) {
            rows.put(
                    prefixed(record.topic(), byPartition ? record.partition() : 0, key),
                    new DiskMap.Entry(group, row.encode()),
                    held -> isKeyed
                            ? row.position().isBefore(Row.decode(held).position())
                            : row.position().wasQueuedBefore(Row.decode(held).position()));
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
        rowKeys.close();
        scanner.close();
    }
}
