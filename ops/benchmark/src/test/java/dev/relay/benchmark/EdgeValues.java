package dev.relay.benchmark;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** Values at the ends of their types, one to a row, since either side may refuse one in some mode. */
final class EdgeValues {
    static final String CREATE_SQL = """
            create table edges (n serial primary key, d date, ts timestamp, ms timestamp(3), tz timestamptz, t time, ttz timetz,
                                x numeric, p numeric(5, 2), f float8, ints int4[], i interval, nm name);
            insert into edges default values;
            """;

    /** Each is a column, a space and a value. The first is in row 2. */
    static final List<String> VALUES = List.of(
            "d infinity",
            "d -infinity",
            "d 0044-03-15 BC",
            "d 12345-01-02",
            "d 1500-01-01",
            "ts infinity",
            "ts -infinity",
            "ts 0044-03-15 12:00 BC",
            "ts 12345-01-02 03:04:05.6",
            "ts 1500-01-01",
            "ms infinity",
            "ms -infinity",
            "tz infinity",
            "tz -infinity",
            "tz 0044-03-15 12:00+00 BC",
            "tz 12345-01-02 03:04:05.6+00",
            "t 24:00",
            "ttz 24:00+00",
            "ttz 24:00+02",
            "x NaN",
            "x Infinity",
            "x -Infinity",
            "x 0.000",
            "x 1e30",
            "p NaN",
            "f -0",
            "f NaN",
            "f Infinity",
            "f 1e308",
            "f 5e-324",
            "ints {{1,2},{3,4}}",
            "ints [0:1]={1,2}",
            "i 200000 years",
            "i -0.000001 seconds",
            "nm a name");

    private EdgeValues() {}

    /** The number of a value's row. */
    static int row(String value) {
        return VALUES.indexOf(value) + 2;
    }

    static String insertSql() {
        return VALUES.stream()
                .map(value -> value.split(" ", 2))
                .map(parts -> "insert into edges (%s) values ('%s');".formatted(parts[0], parts[1]))
                .collect(joining());
    }
}
