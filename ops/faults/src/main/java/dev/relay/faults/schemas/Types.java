package dev.relay.faults.schemas;

import dev.relay.faults.SinkType;
import java.util.List;
import java.util.function.Supplier;

/** Chooses the types of one case's columns. */
final class Types {
    /** Mixed case, so that the order differs between collations and operator classes. */
    private static final String WORDS = "(array['a', 'B', 'c', 'Z'])[# % 4 + 1] || #";

    private static final String UPPER = "upper((#)::text)";

    /** This is long enough to be stored out of line, and short enough for an index. */
    private static final String LONG_KEY = digests(70, 0);

    private final Dice dice;
    private final Setting setting;
    private final String schema;
    private int made;

    Types(Dice dice, Setting setting, String schema) {
        this.dice = dice;
        this.setting = setting;
        this.schema = schema;
    }

    /** One with a series and a B-tree operator class. */
    Type key() {
        Type key = oneOf(List.of(
                Types::integer,
                this::scalar,
                this::scalar,
                this::text,
                this::citext,
                this::extension,
                () -> dice.percent(50) ? domain(key()) : array(dice.percent(50) ? citext() : scalar())));
        if (setting.sinks().contains(SinkType.OPENSEARCH)) {
            // A document's id has 1 to 512 bytes. The manual makes any other key a dead letter.
            key.samples.removeAll(List.of("''", LONG_KEY));
        }
        return key;
    }

    /** One with too few values to be a whole key. */
    Type keyPrefix() {
        return dice.percent(70) ? enumeration() : bool();
    }

    Type any() {
        return oneOf(List.of(
                this::key,
                this::key,
                this::keyPrefix,
                this::unordered,
                this::toast,
                this::composite,
                () -> array(oneOf(List.of(this::enumeration, this::extension, this::composite, this::text))),
                () -> array(domain(scalar())),
                () -> domain(any())));
    }

    static Type integer() {
        return new Type("integer", "1", "0", "-1", "7", "2147483647", "-2147483648").series("# + 10");
    }

    static Type plainText() {
        return new Type("text", "007", "a", "B", "c", "Zed", "", " x ", "it's \"q\" \\", "é😀", "NULL", "{1,2}", "yes")
                .series(WORDS)
                .respelling(UPPER);
    }

    private static Type bool() {
        return new Type("boolean", "true", "false");
    }

    private Type scalar() {
        return dice.pick(List.of(
                integer(),
                new Type("smallint", "-32768", "5").series("# + 10"),
                new Type("bigint", "9223372036854775807", "9007199254740993", "-1").series("# + 10"),
                new Type("numeric", "1.0", "0.10", "NaN", "-1e-20", "123456789012345678901234567890123456789.5")
                        .series("# + 0.5")
                        .respelling("(#)::numeric * 1.0"),
                new Type("numeric(12,3)", "1", "-0.001").series("# + 0.25"),
                new Type("double precision", "0.1", "1e300", "-Infinity", "NaN", "0.30000000000000004")
                        .series("# / 3.0 + 10"),
                new Type("real", "0.1", "Infinity", "1e-10").series("# + 0.5"),
                new Type("uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11").series("md5((#)::text)"),
                new Type("date", "infinity", "0044-03-15 BC", "1582-10-10", "12345-01-01")
                        .series("date '2020-01-01' + #"),
                new Type("timestamp", "-infinity", "2025-03-30 02:30:00.000001", "0001-01-01 BC")
                        .series("timestamp '2020-01-01' + # * interval '1.5 s'"),
                new Type("timestamptz", "infinity", "1883-01-01 00:00+05:45", "2025-10-26 02:30:00.5+02")
                        .series("timestamptz '2020-01-01 Z' + # * interval '1.001 ms'"),
                new Type("time", "24:00", "00:00:00.000001").series("time '01:00' + # * interval '1 s'"),
                new Type("interval", "1 year 2 mons -3 days", "-00:00:01.5").series("# * interval '1 s'"),
                new Type("bytea", "\\x", "\\x00ff", "\\x5c22").series("int4send(#)"),
                new Type("inet", "::1", "192.0.2.0/24").series("inet '10.0.0.0' + #"),
                new Type("money", "-1234.56", "0").series("# + 1"),
                new Type("bit varying", "", "101").series("(#)::bit(16)"),
                new Type("int4range", "empty", "(,5]").series("int4range(#, # + 2)"),
                new Type("jsonb", "{\"a\": {\"b\": [1.10, null]}}", "\"s\"", "[]", "1e3", "{\"$a.b\": \"é\"}")
                        .series("jsonb_build_object('k', #)")));
    }

    private Type text() {
        return oneOf(List.of(
                Types::plainText,
                () -> plainText().as("varchar(40)"),
                () -> new Type("char(12)", "a", "B", "", "é").series(WORDS),
                () -> plainText().sample(LONG_KEY).with(Feature.TYPE_TOAST),
                () -> plainText().collate(dice.pick(List.of("\"C\"", "\"de-x-icu\"", "\"sv-x-icu\""))),
                () -> {
                    String name = fresh("nocase");
                    return plainText()
                            .collate(name)
                            .after("create collation " + name
                                    + " (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
                }));
    }

    private Type citext() {
        return from("citext", plainText());
    }

    private Type extension() {
        return oneOf(List.of(
                this::citext,
                () -> from("ltree", new Type("", "a", "a.b", "B", "a_b", "Top.x").series("'n.' || " + WORDS)),
                () -> from("hstore", new Type("", "a=>1", "", "\"k 1\"=>NULL, b=>\"x\\\"y\"").series("'k=>' || #")),
                () -> from("cube", new Type("", "(1, 2)", "(0.1),(0.5)").series("'(' || # + 10 || ')'"))));
    }

    private Type from(String extension, Type values) {
        return setting.isOnPath(extension)
                ? values.as(extension).with(Feature.TYPE_EXTENSION_ON_PATH)
                : values.as("ext." + extension).with(Feature.TYPE_EXTENSION_OFF_PATH);
    }

    private Type unordered() {
        return dice.pick(List.of(
                new Type("json", "{\"a\": 1,  \"a\": 2}", "[1.0e2, \"\\u00e9\"]", "null", " true "),
                new Type("point", "(1.5,-2)", "(0.1,1e30)"),
                new Type("tsvector", "a:1 'b c'", ""),
                new Type("timetz", "12:00+05:45", "00:00:00.5-08"),
                new Type("\"char\"", "x", "\""),
                new Type("integer[]", "{{1,2},{3,NULL}}", "[0:1]={5,6}", "{}").with(Feature.TYPE_ARRAY),
                new Type("box[]", "{(1,1),(0,0);(3,3),(2,2)}", "{}").with(Feature.TYPE_ARRAY)));
    }

    Type toast() {
        String[] form = dice.pick(List.of(
                new String[] {"text", "%s"},
                new String[] {"bytea", "decode(%s, 'hex')"},
                new String[] {"jsonb", "jsonb_build_object('k', %s)"},
                new String[] {"text[]", "array[%s, 'x']"}));
        return new Type(form[0])
                .sample(form[1].formatted(digests(200, 1)))
                .sample(form[1].formatted(digests(300, 2)))
                .with(Feature.TYPE_TOAST);
    }

    /** Text that does not compress. */
    private static String digests(int count, int salt) {
        return "(select string_agg(md5(i || '%d'), '') from generate_series(1, %d) i)".formatted(salt, count);
    }

    Type enumeration() {
        String name = fresh("mood");
        Type type = new Type(name, "sad", "OK", "so, \"so\"").with(Feature.TYPE_ENUM);
        return type.after("create type " + name + " as enum (" + String.join(", ", type.samples) + ")");
    }

    Type composite() {
        String name = fresh("pair");
        return new Type(name)
                .sample("json_populate_record(null::" + name + ", '{\"a\": 1, \"b\": \"x, y\"}')")
                .sample("json_populate_record(null::" + name + ", '{\"b\": \"\"}')")
                .with(Feature.TYPE_COMPOSITE)
                .after("create type " + name + " as (a integer, b text)");
    }

    private Type domain(Type base) {
        String name = fresh("domain");
        return base.as(name).with(Feature.TYPE_DOMAIN).after("create domain " + name + " as " + base.declaration());
    }

    private Type array(Type element) {
        Type array = new Type(element.name + "[]", "{}").with(Feature.TYPE_ARRAY);
        array.features.addAll(element.features);
        array.prerequisites.addAll(element.prerequisites);
        array.collation = element.collation;
        for (String sample : element.samples.subList(0, Math.min(4, element.samples.size()))) {
            array.sample("array[(%s)::%s, null]".formatted(sample, element.name));
        }
        return element.series == null ? array : array.series("array[" + element.ofSeries("#") + "]");
    }

    private String fresh(String kind) {
        return Names.quote(schema, kind + ++made);
    }

    private Type oneOf(List<Supplier<Type>> makers) {
        return dice.pick(makers).get();
    }
}
