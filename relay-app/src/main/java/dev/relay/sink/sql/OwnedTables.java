package dev.relay.sink.sql;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import dev.relay.postgres.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.apache.commons.io.function.Uncheck;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** The rows of {@code relay_mirror.tables}: whose each typed table is, and what it looks like. */
final class OwnedTables {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String TABLE = "tables";
    private static final String ONE = " where table_schema = ? and table_name = ?";

    /**
     * How far the events that a table has had reach. A restore of staging sets {@code seq} back, and one of the primary
     * {@code lsn}, so an event is older only if both say so. For a log, {@code seq} is the version of its schema.
     */
    record Position(long seq, long lsn) {
        static final Position START = new Position(0, 0);

        static Position of(ChangeEvent event) {
            return event.schema().isLog()
                    ? new Position(event.schema().version(), 0)
                    : new Position(event.seq(), event.commit().lsn());
        }

        boolean isPast(Position other) {
            return seq > other.seq && lsn >= other.lsn;
        }
    }

    /**
     * One row.
     *
     * @param version rises with each change to the layout or the owner
     * @param former the layout before the last change, for as long as that change's DDL may not have run
     */
    record Owned(
            TableName name,
            String source,
            Origin owner,
            long version,
            Position position,
            TargetTable layout,
            @Nullable TargetTable former) {
        Owned applied(TargetTable result) {
            return new Owned(name, source, owner, version, position, result, null);
        }
    }

    private final SqlSession session;
    private final Handle handle;
    private boolean exists;

    OwnedTables(SqlSession session) {
        this.session = session;
        this.handle = session.handle();
    }

    /** It is not one of {@link Records}, since a database that mirrors only MongoDB is whole without it. */
    private boolean exists() {
        exists = exists || new Records(session).has(TABLE);
        return exists;
    }

    /** Under the schema lock. */
    void create() throws SQLException {
        if (!exists()) {
            Records records = new Records(session);
            records.create();
            records.create(TABLE, """
                    table_schema varchar(64), table_name varchar(64), source text not null,
                    pipeline varchar(255) not null, capture varchar(64) not null, generation bigint not null,
                    version bigint not null, seq bigint not null, lsn bigint not null, layout %1$s not null, former %1$s,
                    primary key (table_schema, table_name)""".formatted(session.server().longText()));
        }
    }

    Optional<Owned> find(TableName name) {
        return read(ONE, name.schema(), name.name()).stream().findAny();
    }

    /** Keeps batches from committing to the table until the transaction ends. */
    Optional<Owned> lock(TableName name) {
        return read(ONE + " for update", name.schema(), name.name()).stream().findAny();
    }

    List<Owned> of(Origin owner) {
        return read(" where capture = ? and generation = ?", owner.capture(), owner.generation());
    }

    private List<Owned> read(String condition, Object... values) {
        if (!exists()) {
            return List.of();
        }
        return handle.select("""
                        select table_schema, table_name, source, pipeline, capture, generation, version, seq, lsn, layout, former
                        from relay_mirror.tables""" + condition, values)
                .map((row, context) -> new Owned(
                        new TableName(row.getString(1), row.getString(2)),
                        row.getString(3),
                        new Origin(row.getString(4), row.getString(5), row.getLong(6)),
                        row.getLong(7),
                        new Position(row.getLong(8), row.getLong(9)),
                        parse(row.getString(10)),
                        row.getString(11) == null ? null : parse(row.getString(11))))
                .list();
    }

    private static TargetTable parse(String json) {
        return Uncheck.get(() -> JSON.readValue(json, TargetTable.class));
    }

    /** Under the schema lock. */
    void save(Owned table) {
        Object[] values = {
            table.source(),
            table.owner().pipeline(),
            table.owner().capture(),
            table.owner().generation(),
            table.version(),
            table.position().seq(),
            table.position().lsn(),
            JSON.valueToTree(table.layout()).toString(),
            table.former() == null ? null : JSON.valueToTree(table.former()).toString(),
            table.name().schema(),
            table.name().name()
        };
        String update = """
                update relay_mirror.tables set source = ?, pipeline = ?, capture = ?, generation = ?, version = ?,
                                               seq = ?, lsn = ?, layout = ?, former = ?""";
        if (handle.execute(update + ONE, values) == 0) {
            handle.execute("""
                    insert into relay_mirror.tables (source, pipeline, capture, generation, version, seq, lsn, layout, former, table_schema, table_name)
                    values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""", values);
        }
    }

    /**
     * The last step of a batch, so that workers wait for each other only while they commit. Returns false if the table
     * has changed since the batch was made for it.
     */
    boolean advance(Owned table, Position reached) {
        return handle.execute(
                        "update relay_mirror.tables set seq = greatest(seq, ?), lsn = greatest(lsn, ?)" + ONE
                                + " and version = ?",
                        reached.seq(),
                        reached.lsn(),
                        table.name().schema(),
                        table.name().name(),
                        table.version())
                > 0;
    }
}
