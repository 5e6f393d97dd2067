package dev.relay.benchmark;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A type that Debezium supports, with a maker of its values' text. */
record ColumnKind(String sql, Function<Random, String> values) {
    /** What {@link #SCALARS} needs in its database. */
    static final String TYPES_SQL = """
            create extension hstore; create extension ltree; create extension citext; create extension isn;
            create type mood as enum ('sad', 'ok', 'very happy');
            create domain year as integer;
            create domain feeling as mood;
            create domain code as text;
            create domain price as numeric(8, 2);
            """;

    /** Their values are spread widely enough to be keys. */
    static final List<ColumnKind> KEYS = List.of(
            new ColumnKind("int4", random -> "" + random.nextInt()),
            new ColumnKind("code", random -> "🚲" + random.nextInt()),
            new ColumnKind("int8", random -> "" + random.nextLong()),
            new ColumnKind("text", random -> text(random) + random.nextInt()),
            new ColumnKind("uuid", random -> new UUID(random.nextLong(), random.nextLong()).toString()),
            new ColumnKind("date", ColumnKind::date),
            new ColumnKind("timestamp", ColumnKind::timestamp),
            new ColumnKind("timestamptz", random -> timestamp(random) + zone(random)),
            new ColumnKind("numeric(12,3)", random -> decimal(random, 3)),
            new ColumnKind("numeric", random -> decimal(random, random.nextInt(6)) + "0"),
            new ColumnKind("float8", random -> "" + random.nextGaussian() * Math.pow(10, random.nextInt(40) - 20)),
            new ColumnKind("bytea", random -> "\\x" + HexFormat.of().toHexDigits(random.nextLong())));

    /** Debezium also supports arrays of these, and of the keys. */
    static final List<ColumnKind> ELEMENTS = List.of(
            among("bool", "t", "f"),
            among("int2", "0", "-32768", "32767", "7"),
            among("oid", "0", "4294967295", "16384"),
            among("float4", "0", "-0", "1.1", "3.4e38", "1e-40", "NaN", "-Infinity", "16777216"),
            new ColumnKind("varchar(60)", ColumnKind::text),
            among("char(5)", "", "a", "åb c"),
            among("json", "null", "{\"b\": 1,\n  \"a\": [1.50, null]}", " \"x\" ", "[1,[2]]", "1e3"),
            among("jsonb", "null", "{\"b\": 1, \"å\": [1.50, \"\\n\"]}", "\"x\"", "[]", "true"),
            new ColumnKind("time", ColumnKind::time),
            new ColumnKind("time(2)", ColumnKind::time),
            new ColumnKind("timetz", random -> time(random) + zone(random)),
            new ColumnKind("timestamp(0)", ColumnKind::timestamp),
            new ColumnKind("timestamp(3)", ColumnKind::timestamp),
            new ColumnKind("timestamp(4)", ColumnKind::timestamp),
            new ColumnKind("timestamptz(0)", random -> timestamp(random) + zone(random)),
            new ColumnKind("timestamptz(3)", random -> timestamp(random) + zone(random)),
            new ColumnKind("numeric(10)", random -> decimal(random, 0)),
            among("inet", "10.0.0.1", "10.1.0.0/16", "::1"),
            among("cidr", "10.0.0.0/8", "2001:db8::/32"),
            among("macaddr", "08:00:2b:01:02:03"),
            among("macaddr8", "08:00:2b:01:02:03:04:05"),
            among("int4range", "[1,5]", "empty", "(,3)"),
            among("int8range", "[1,5000000000)"),
            among("numrange", "(1.50,2]"),
            among("daterange", "[2020-01-01,2020-02-01]"),
            among("tsrange", "[2020-01-01 10:00,)"),
            among("tstzrange", "[2020-01-01 10:00+02,2021-01-01 00:00:00.5+00)"),
            among("mood", "sad", "ok", "very happy"),
            among("citext", "Hello", ""),
            among("ltree", "a.b.c", "top"),
            among("hstore", "", "a=>1, zz=>NULL, \"q \\\" \\\\\"=>\"å\\\\n\", bbb=>\"\"", "k=>NULL"));

    static final List<ColumnKind> SCALARS = List.of(
            among("bit(1)", "0", "1"),
            among("bit(12)", "000000000000", "101000000001", "000000000011"),
            among("varbit(20)", "", "1", "0001", "110000000101"),
            among("varbit", "10", "0000000010000000"),
            among("money", "0", "-1234567.89", "12.5"),
            new ColumnKind("interval", ColumnKind::interval),
            among("xml", "<a b=\"1\">å</a>", "text"),
            among("feeling", "sad", "ok"),
            among("\"char\"", "a", "7"),
            among("tsvector", "a:1 fat:2,4 'it''s'", ""),
            among("isbn", "978-0-393-04002-9"),
            among("year", "1999", "2155"),
            among("price", "1.5", "-20"),
            among("point", "(1,2)", "(-0.5,1e10)"),
            among("line", "{1,-2,3.5}"),
            among("lseg", "[(0,0),(1.5,-2)]"),
            among("box", "(3,4),(1,2)"),
            among("path", "[(0,0),(1,1),(2,0)]", "((0,0),(1,1))"),
            among("polygon", "((0,0),(1,1),(2,0))", "((0,0),(1,1),(2,0),(0,0))"),
            among("circle", "<(1,2),3>"));

    /** What {@link #OF_EXTENSIONS} needs in its database. */
    static final String EXTENSIONS_SQL = "create extension vector; create extension postgis;";

    /** PostGIS's and pgvector's. */
    static final List<ColumnKind> OF_EXTENSIONS = List.of(
            among("geometry", "POINT(1 2)", "SRID=3857;LINESTRING Z(0 0 1,1.5 -2 3)", "GEOMETRYCOLLECTION EMPTY"),
            among("geometry(polygon,4326)", "SRID=4326;POLYGON((0 0,1 1,2 0,0 0))"),
            among("geography", "POINT(18.07 59.33)", "MULTIPOINT(1 2,3 4)"),
            among("geometry[]", "{}", "{POINT(1 2):NULL:\"SRID=4326;POINT(3 4)\"}"),
            among("geography[]", "{}", "{POINT(1 2):NULL}"),
            among("vector", "[1]", "[0.1,-2.5,3e38,1e-40]"),
            among("vector(3)", "[1,2,3]", "[0.1,-0,16777216]"),
            among("halfvec", "[1]", "[0.1,-2.5,65504]"),
            among("sparsevec", "{}/1", "{1:0.1,2:-2,17:3e38,300:4,32767:5}/32767"),
            among("sparsevec(9)", "{9:1.5}/9", "{1:1,3:2,8:3}/9"));

    static List<ColumnKind> all() {
        List<ColumnKind> all = new ArrayList<>(KEYS);
        all.addAll(ELEMENTS);
        // Debezium leaves out an array of a domain.
        List.copyOf(all).stream()
                .filter(kind -> !kind.sql().equals("code"))
                .forEach(element -> all.add(element.array()));
        all.addAll(SCALARS);
        return all;
    }

    String literal(Random random) {
        return "'" + values.apply(random).replace("'", "''") + "'";
    }

    /** Debezium's schema for an array of enums has no room for a NULL. */
    private ColumnKind array() {
        return new ColumnKind(
                sql + "[]",
                random -> IntStream.range(0, random.nextInt(4))
                        .mapToObj(index -> random.nextInt(5) == 0 && !sql.equals("mood")
                                ? "NULL"
                                : '"'
                                        + values.apply(random)
                                                .replace("\\", "\\\\")
                                                .replace("\"", "\\\"")
                                        + '"')
                        .collect(joining(",", "{", "}")));
    }

    private static ColumnKind among(String sql, String... values) {
        return new ColumnKind(sql, random -> pick(random, values));
    }

    private static String pick(Random random, String... values) {
        return values[random.nextInt(values.length)];
    }

    private static String text(Random random) {
        return pick(random, "", "plain", " it's \"so\" \\ / ", "two\nlines\t\u0001", "Åsa-東京-🚲", "null", "{a,b}");
    }

    private static String decimal(Random random, int scale) {
        BigDecimal value = new BigDecimal(new BigInteger(29, random), scale);
        return (random.nextBoolean() ? value : value.negate()).toPlainString();
    }

    /** Within the years that nanoseconds since 1970 can hold. */
    private static String date(Random random) {
        return LocalDate.ofEpochDay(random.nextInt(-100_000, 100_000)).toString();
    }

    private static String time(Random random) {
        int micros = random.nextInt(3) == 0 ? 1000 * random.nextInt(3) : random.nextInt(1_000_000);
        return LocalTime.ofSecondOfDay(random.nextInt(86_399))
                .withNano(1000 * micros)
                .toString();
    }

    private static String timestamp(Random random) {
        return date(random) + " " + time(random);
    }

    private static String zone(Random random) {
        return pick(random, "+00", "-08", "+05:30");
    }

    private static String interval(Random random) {
        return pick(random, "", "1 year ", "-14 months ", "3 years 2 months ")
                + pick(random, "", "1 day ", "-40 days ")
                + pick(random, "00:00", "-" + time(random), "+" + time(random), "+100:00:01");
    }
}
