package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.postgres.PgArrays;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The queue of a mirror, in which capture writes each change as one row. */
public final class ChangeFormat implements QueueFormat {
    private static final PgType BIGINT = new PgType(20, "bigint", 'N', ',', null);
    private static final PgType TEXTS = new PgType(1009, "text[]", 'A', ',', PgType.TEXT);

    public static final List<Column> COLUMNS = Stream.of(
                    Stream.of("op", "schema_name", "table_name", "key", "before", "after", "unchanged")
                            .map(name -> Column.of(name, 1, PgType.TEXT, false)),
                    Stream.of("layout", "xid", "lsn", "committed_ms").map(name -> Column.of(name, 1, BIGINT, false)),
                    Stream.of(Column.of("details", 1, PgType.TEXT, false)))
            .flatMap(columns -> columns)
            .toList();

    private static final int OP = 0;
    private static final int SCHEMA = 1;
    private static final int TABLE = 2;
    private static final int KEY = 3;
    private static final int BEFORE = 4;
    private static final int AFTER = 5;
    private static final int UNCHANGED = 6;
    private static final int SCHEMA_VERSION = 7;
    private static final int XID = 8;
    private static final int LSN = 9;
    private static final int COMMITTED = 10;
    private static final int DETAILS = 11;

    private record Version(TableName table, long number) {}

    private final EventStream stream;
    private final LongFunction<TableSchema> stored;
    private final Map<Version, TableSchema> schemas = new ConcurrentHashMap<>();

    /** {@code stored} gives the schema of a version. */
    public ChangeFormat(Pipeline pipeline, Origin origin, LongFunction<TableSchema> stored) {
        this.stream = EventStream.of(pipeline, origin, null);
        this.stored = stored;
    }

    @Override
    public ChangeEvent decode(StagedRow row) {
        ChangeEvent.Op op = ChangeEvent.Op.of(row.firstByte(OP));
        // The row's own table counts, and not its schema's, since a person may have mended it in a dead letter.
        TableName table = new TableName(requireNonNull(row.text(SCHEMA)), requireNonNull(row.text(TABLE)));
        TableSchema schema = schemas.computeIfAbsent(new Version(table, row.number(SCHEMA_VERSION)), this::schema);
        ChangeDetails details = ChangeDetails.parse(row.bytes(DETAILS));
        return new ChangeEvent(
                op,
                schema,
                requireNonNull(row.text(KEY)),
                op == ChangeEvent.Op.CREATE ? null : row(schema, row.bytes(BEFORE), details.before()),
                op == ChangeEvent.Op.DELETE ? null : row(schema, row.bytes(AFTER), details.after()),
                op == ChangeEvent.Op.CREATE ? row.text(BEFORE) : op == ChangeEvent.Op.DELETE ? row.text(AFTER) : null,
                unchanged(row.text(UNCHANGED)),
                new ChangeEvent.Commit(row.number(XID), row.number(LSN), row.number(COMMITTED)),
                row.seq(),
                row.replay(),
                List.of(),
                false,
                details.counterpart(schema));
    }

    private TableSchema schema(Version version) {
        return version.number() == 0
                ? TableSchema.ofCollection(version.table())
                : stored.apply(version.number()).stored(version.table(), version.number());
    }

    private static @Nullable Row row(
            TableSchema schema, byte @Nullable [] staged, @Nullable Map<String, String> texts) {
        return staged == null
                ? null
                : schema.isCollection() ? new BsonRow(schema, staged) : ChangeDetails.row(schema, staged, texts);
    }

    private static List<String> unchanged(@Nullable String names) {
        return names == null
                ? List.of()
                : PgArrays.parse(TEXTS, names).orElseThrow().items().stream()
                        .map(name -> requireNonNull(((PgArrays.Element) name).text()))
                        .toList();
    }

    /** What the column {@code before} holds. A CREATE has no old row, so a move keeps its former key there. */
    public static byte @Nullable [] before(ChangeEvent change) {
        return staged(change.before(), change.op() == ChangeEvent.Op.CREATE ? change.otherKey() : null);
    }

    /** What the column {@code after} holds. A DELETE has no new row, so it keeps a respelled key there. */
    public static byte @Nullable [] after(ChangeEvent change) {
        return staged(change.after(), change.op() == ChangeEvent.Op.DELETE ? change.otherKey() : null);
    }

    /** What the column {@code details} holds. */
    public static byte @Nullable [] details(ChangeEvent change) {
        return ChangeDetails.of(change);
    }

    private static byte @Nullable [] staged(@Nullable Row row, @Nullable String key) {
        if (row == null) {
            return key == null ? null : key.getBytes(UTF_8);
        }
        return row instanceof BsonRow document ? document.base64() : row.json();
    }

    @Override
    public EventStream stream() {
        return stream;
    }

    @Override
    public List<Column> columns() {
        return COLUMNS;
    }

    @Override
    public List<Integer> keyColumns() {
        return List.of(TABLE, KEY);
    }

    @Override
    public boolean isFetched(int column) {
        return true;
    }
}
