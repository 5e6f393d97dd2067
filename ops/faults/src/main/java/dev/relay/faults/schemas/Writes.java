package dev.relay.faults.schemas;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.IntStream;

/** Writes the application's INSERTs, UPDATEs and DELETEs. */
final class Writes {
    /** More than Relay reads in one statement, so that a copy has to go on from a key. */
    private static final int MANY_ROWS = 10_200;

    private final Script script;
    private final Table table;
    private final Dice dice;

    /** Both the next row's {@code n} and the index of its key among its type's values. */
    private int next;

    Writes(Script script) {
        this.script = script;
        this.table = script.table;
        this.dice = script.dice;
    }

    void transaction() {
        for (int i = dice.between(1, 3); i > 0; i--) {
            any();
        }
        if (dice.percent(6)) {
            script.rollBack();
        } else {
            script.commit();
        }
    }

    void any() {
        List<Runnable> choices = script.log
                ? List.of(this::insert, this::insert, this::insert, this::outbox, this::delete, this::move)
                : List.of(
                        this::insert,
                        this::insert,
                        this::update,
                        this::update,
                        this::delete,
                        this::move,
                        this::changeKey,
                        this::upsert);
        dice.pick(table.lostKey ? List.<Runnable>of(this::insert) : choices).run();
    }

    void insert() {
        boolean intoChild = !table.children.isEmpty() && dice.percent(50);
        insert(intoChild ? table.sibling(dice.pick(table.children)) : table.sql(), table.regions, dice.between(1, 3));
    }

    void insert(String target, List<String> regions, int count) {
        String rows = IntStream.range(0, count)
                .mapToObj(i -> row(next++, dice.pick(regions)))
                .collect(joining(", "));
        boolean twice = table.identity == Table.Identity.FULL_WITHOUT_KEY && dice.percent(40);
        script.add(into(target) + " values " + rows + (twice ? ", " + rows : ""));
        script.note(Feature.DML_INSERT);
    }

    void insertMany() {
        String values = Table.list(table.writable(), column -> {
            if (column.equals(table.serial)) {
                return "g";
            }
            if (column.equals(table.region)) {
                return "(array['DE', 'US', 'FR'])[g % 3 + 1]";
            }
            return table.key.contains(column) ? column.type.ofSeries("g") : "null";
        });
        // The gap leaves each key type's samples to the rows that are written out.
        script.add(
                "%s select %s from generate_series(1000, %d) g".formatted(into(table.sql()), values, 1000 + MANY_ROWS));
        script.note(Feature.TABLE_OVER_10000_ROWS);
    }

    private String into(String target) {
        return "insert into " + target + " (" + Table.list(table.writable(), Column::sql) + ")";
    }

    private String row(int n, String region) {
        return "("
                + Table.list(table.writable(), column -> {
                    if (column.equals(table.serial)) {
                        return "" + n;
                    }
                    if (column.equals(table.region)) {
                        return Names.literal(region);
                    }
                    return table.key.contains(column) ? column.type.value(n) : value(column);
                })
                + ")";
    }

    String value(Column column) {
        if (!column.notNull && dice.percent(15)) {
            return "null";
        }
        Type type = column.type;
        if (column.equals(table.reference)) {
            String value = type.value(dice.between(0, 5));
            return dice.percent(40) ? type.respell(value) : value;
        }
        return dice.pick(type.samples);
    }

    private void update() {
        List<Column> columns = table.writable().stream()
                .filter(column -> table.extras.contains(column) || column.equals(table.reference))
                .toList();
        if (columns.isEmpty()) {
            move();
            return;
        }
        Column column = dice.pick(columns);
        script.add(column.mark(set(column.sql() + " = " + value(column), some())));
        script.note(Feature.DML_UPDATE);
    }

    /** Moves rows into or out of a sink's {@code where}, and between a list's partitions. */
    private void move() {
        script.add(set("region = " + Names.literal(dice.pick(table.regions)), some()));
        script.note(table.layout == Table.Layout.LIST ? Feature.DML_ROW_MOVE : Feature.DML_UPDATE);
    }

    private void changeKey() {
        Column column = table.key.get(table.key.size() - 1);
        String where = "n = " + earlier();
        String value = dice.percent(40) ? column.type.respell(column.sql()) : column.type.value(next++);
        script.add(set(column.sql() + " = " + value, where));
        script.note(Feature.DML_KEY_CHANGE);
    }

    private void upsert() {
        if (!table.hasPrimaryKey()) {
            update();
            return;
        }
        script.add("%s values %s on conflict (%s) do update set region = excluded.region"
                .formatted(into(table.sql()), row(earlier(), dice.pick(table.regions)), table.uniqueColumns()));
        script.note(Feature.DML_UPSERT);
    }

    private void delete() {
        script.add("delete from " + table.sql() + " where " + (dice.percent(70) ? "n = " + earlier() : some()));
        script.note(Feature.DML_DELETE);
    }

    private void outbox() {
        insert(table.sql(), table.regions, 1);
        script.add("delete from " + table.sql() + " where n = " + (next - 1));
        script.note(Feature.DML_OUTBOX);
    }

    private String set(String assignment, String where) {
        return "update " + table.sql() + " set " + assignment + " where " + where;
    }

    private String some() {
        return dice.percent(40) ? "n = " + earlier() : "n < 1000 and n % 3 = " + dice.between(0, 2);
    }

    private int earlier() {
        return dice.between(0, next - 1);
    }
}
