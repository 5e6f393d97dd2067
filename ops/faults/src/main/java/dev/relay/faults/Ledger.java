package dev.relay.faults;

import dev.relay.sandbox.Rows;
import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The log table on the primary, and the changes to its columns. Spare columns come and go, each filled by its default.
 * A row notes in {@code spares} what they held when it was written, so the primary still knows after they are dropped.
 */
final class Ledger {
    static final String TOPIC = "ledger";

    /** With a cache, each session draws ids from a block of its own, so even one account's ids commit out of order. */
    private static final String TABLES = """
            create table accounts (id bigint primary key, version bigint not null);
            create table ledger (
                id      bigint generated always as identity (cache %d) primary key,
                account bigint not null,
                version bigint not null,
                amount  numeric(12, 2) not null,
                note    text not null,
                spares  jsonb not null default '{}')
            """;

    private static final String ROWS = """
            select jsonb_build_object(
                'id', id, 'account', account, 'version', version, 'amount', amount, 'note', note, 'spares', spares)
                || spares
            from ledger
            """;

    /** Each type's value fits none of the types before it. */
    private enum Type {
        INTEGER(""),
        NUMERIC(".5"),
        TEXT(" or so");

        private final String suffix;

        Type(String suffix) {
            this.suffix = suffix;
        }
    }

    private record Spare(int number, String name, Type type) {
        String value() {
            return number + type.suffix;
        }
    }

    private final PostgresService primary;
    private final List<Spare> spares = new ArrayList<>();
    private int added;

    Ledger(PostgresService primary, boolean orderedIds) {
        this.primary = primary;
        primary.execute(TABLES.formatted(orderedIds ? 1 : 500));
        addColumn();
    }

    void addColumn() {
        added++;
        Spare spare = new Spare(added, "spare_" + added, Type.INTEGER);
        spares.add(spare);
        alter("add column " + spare.name() + " integer");
    }

    void renameColumn() {
        Spare old = spares.remove(0);
        spares.add(new Spare(old.number(), old.name() + "_r", old.type()));
        alter("rename column %1$s to %1$s_r".formatted(old.name()));
    }

    void retypeColumn() {
        if (spares.stream().allMatch(spare -> spare.type() == Type.TEXT)) {
            addColumn();
        }
        Spare old = spares.stream()
                .filter(spare -> spare.type() != Type.TEXT)
                .findFirst()
                .orElseThrow();
        Type wider = old.type() == Type.INTEGER ? Type.NUMERIC : Type.TEXT;
        spares.set(spares.indexOf(old), new Spare(old.number(), old.name(), wider));
        alter("alter column " + old.name() + " type " + wider);
    }

    void dropColumn() {
        if (spares.size() == 1) {
            addColumn();
        }
        alter("drop column " + spares.remove(0).name());
    }

    /** The numbers of the spare columns that are gone. */
    List<Integer> droppedSpares() {
        return IntStream.rangeClosed(1, added)
                .filter(number -> spares.stream().noneMatch(spare -> spare.number() == number))
                .boxed()
                .toList();
    }

    /** Writers always give four decimals, which the primary rounds away until now. */
    void widenAmount() {
        alter("alter column amount type numeric(14, 4)");
    }

    /** The change and the defaults that go with it are one transaction. */
    private void alter(String change) {
        StringBuilder sql = new StringBuilder("alter table ledger " + change + ";");
        String setDefault = "alter table ledger alter column %s set default '%s';";
        spares.forEach(spare -> sql.append(setDefault.formatted(spare.name(), spare.value())));
        String noted = spares.stream()
                .map(spare -> "\"spare_%d\": \"%s\"".formatted(spare.number(), spare.value()))
                .collect(Collectors.joining(", ", "{", "}"));
        primary.execute(sql + setDefault.formatted("spares", noted));
    }

    List<Row> committedRows() {
        return Unchecked.get(() -> {
            try (Connection connection = primary.connect()) {
                connection.setAutoCommit(false);
                return read(connection, ROWS);
            }
        });
    }

    /** A lock keeps the writers out from the reading to the crash. */
    Set<Row> crashAfterReadingWhatTheStandbyMayLack() {
        String oldest = Rows.value(primary.pair().standby(), "select pg_snapshot_xmin(pg_current_snapshot())");
        return Unchecked.get(() -> {
            try (Connection connection = primary.connect()) {
                connection.setAutoCommit(false);
                Rows.of(connection, "lock table ledger in share mode");
                List<Row> rows = read(connection, ROWS + "where xmin::text::bigint >= " + oldest);
                primary.server().crash();
                return Set.copyOf(rows);
            }
        });
    }

    private static List<Row> read(Connection connection, String sql) throws SQLException {
        try (Statement select = connection.createStatement()) {
            select.setFetchSize(10_000);
            List<Row> rows = new ArrayList<>();
            for (ResultSet row = select.executeQuery(sql); row.next(); ) {
                rows.add(RowJson.row(row.getBytes(1)));
            }
            return rows;
        }
    }
}
