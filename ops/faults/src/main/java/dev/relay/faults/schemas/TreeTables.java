package dev.relay.faults.schemas;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The tables of a {@link RandomTree}, with writes and migrations. They all have the same columns, and values are few, so
 * that rows often join. Trees join on the numbers id, part, a and b, and on c and d, which are of other types.
 */
final class TreeTables {
    private static final int TABLES = 4;
    private static final int VALUES = 7;
    private static final List<List<String>> KEYS = List.of(List.of("id"), List.of("part", "id"), List.of());

    /** Two types that can be compared, and ways to write a value of both for the number in place of #. */
    private record Codes(String first, String second, List<String> spellings) {}

    private final Dice dice;
    private final String schema;
    private final List<List<String>> keys = new ArrayList<>();
    private final Codes codes;
    private final Type anyType;
    private int addedColumns;

    TreeTables(Dice dice, Setting setting, String schema) {
        this.dice = dice;
        this.schema = schema;
        for (int table = 0; table < TABLES; table++) {
            keys.add(dice.pick(table == 0 ? KEYS.subList(0, 2) : KEYS));
        }
        this.codes = dice.pick(List.of(
                new Codes("text", "char(6)", List.of("'é#'", "'é# '")),
                new Codes("varchar(9)", "text collate \"sv-x-icu\"", List.of("'k#'")),
                new Codes("citext", "citext", List.of("'k#'", "'K#'")),
                new Codes("date", "timestamp", List.of("'2025-03-0#'")),
                new Codes("timestamptz", "timestamptz(3)", List.of("'2025-03-0# 12:00Z'", "'2025-03-0# 14:00+02'")),
                new Codes("uuid", "uuid", List.of("md5('#')::uuid")),
                new Codes("bytea", "bytea", List.of("int4send(#)"))));
        this.anyType = new Types(dice, setting, schema).any();
    }

    int any() {
        return dice.between(0, TABLES - 1);
    }

    String name(int table) {
        return schema + ".t" + table;
    }

    /** Empty for a table that has none. */
    List<String> key(int table) {
        return keys.get(table);
    }

    String create() {
        List<String> sql = new ArrayList<>(List.of("create schema " + schema));
        sql.addAll(anyType.prerequisites);
        for (int table = 0; table < TABLES; table++) {
            String identity = key(table).isEmpty()
                    ? "replica identity full"
                    : "add primary key (" + String.join(", ", key(table)) + ")";
            sql.add("""
                    create table %1$s (id int not null, part smallint not null, a bigint, b numeric, c %2$s, d %3$s,
                                       v text, w %4$s, big text, busy int);
                    alter table %1$s alter big set storage external, %5$s""".formatted(name(table), codes.first, codes.second, anyType.declaration(), identity));
            for (int row = 0; row < VALUES; row++) {
                sql.add(insert(name(table)));
            }
        }
        return String.join(";\n", sql);
    }

    private int number() {
        return dice.between(1, VALUES);
    }

    private String code() {
        return dice.pick(codes.spellings).replace("#", String.valueOf(number()));
    }

    private String anyValue() {
        return dice.percent(20) ? "null" : "(" + anyType.value(dice.between(0, 11)) + ")::" + anyType.name;
    }

    private String big() {
        return dice.pick(List.of("null", "null", "'small'", "repeat('x', 3000)", "repeat('y', 2500)"));
    }

    private String insert(String table) {
        return ("insert into %s (id, part, a, b, c, d, v, w, big)"
                        + " values (%d, %d, %d, %d.0, %s, %s, 'v%d', %s, %s) on conflict do nothing")
                .formatted(
                        table,
                        number(),
                        dice.between(1, 2),
                        number(),
                        number(),
                        code(),
                        code(),
                        number(),
                        anyValue(),
                        big());
    }

    /** One transaction. */
    String writes() {
        return IntStream.range(0, dice.between(1, 4)).mapToObj(index -> write()).collect(joining(";\n"));
    }

    private String write() {
        String table = name(any());
        String rows = " where " + dice.pick(List.of("id", "id", "a")) + " = " + number();
        String update = "update " + table + " set ";
        return switch (dice.between(0, 13)) {
            case 0, 1, 2, 3 -> insert(table);
            case 4 -> "delete from " + table + rows;
            case 5 -> update + "a = " + dice.pick(List.of("null", number(), number())) + rows;
            case 6 -> update + "b = " + number() + dice.pick(List.of("", ".00", ".5")) + rows;
            case 7 -> update + dice.pick(List.of("c = ", "d = ")) + code() + rows;
            case 8, 9 -> update + "v = " + dice.pick(List.of("null", "'w" + number() + "'")) + rows;
            case 10 -> update + "w = " + anyValue() + rows;
            case 11 -> update + "big = " + big() + rows;
            case 12 -> update + "busy = " + number();
            default ->
                "do $$ begin %s id = %d %s; exception when unique_violation then null; end $$"
                        .formatted(update, number(), rows);
        };
    }

    String migration() {
        String table = name(any());
        String alter = "alter table " + table;
        return switch (dice.between(0, 6)) {
            case 0 -> "truncate " + table + ";\n" + insert(table) + ";\n" + insert(table);
            case 1 -> alter + " add added" + ++addedColumns + dice.pick(List.of(" int", " int default 5"));
            case 2 ->
                alter + " alter a type %s using %d - a".formatted(dice.pick(List.of("int", "bigint")), VALUES + 1);
            case 3 -> alter + " drop if exists added" + addedColumns;
            case 4 -> alter + " alter busy type bigint using busy + 1";
            case 5 -> """
                    %1$s add next_b numeric; update %2$s set next_b = %3$d - b;
                    %1$s rename b to added%4$d; %1$s rename next_b to b""".formatted(alter, table, VALUES + 1, ++addedColumns);
            default -> alter + " alter v type text using upper(v)";
        };
    }
}
