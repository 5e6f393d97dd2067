package dev.relay.benchmark;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/** A table of random columns, and SQL that changes it in every way. Its column {@code n} numbers its rows. */
record RandomTable(String name, List<Field> key, List<Field> others, boolean fullIdentity) {
    private static final Map<String, String> COMPUTED_DEFAULTS = Map.of(
            "uuid", "gen_random_uuid()",
            "date", "current_date",
            "timestamp", "now()",
            "timestamptz", "current_timestamp",
            "int8", "txid_current()",
            "text", "md5('x')",
            "code", "md5('y')",
            "numeric(12,3)", "random()",
            "jsonb", "jsonb_build_object()");

    record Field(String name, ColumnKind kind, boolean notNull, String defaultSql) {
        static Field of(ColumnKind kind, int number, boolean notNull, Random random) {
            String byDefault = random.nextBoolean() ? COMPUTED_DEFAULTS.get(kind.sql()) : null;
            if (byDefault == null && random.nextInt(3) == 0) {
                byDefault = kind.literal(random);
            }
            String name = "\"" + number + " " + kind.sql().replace("\"", "") + "\"";
            return new Field(name, kind, notNull, byDefault == null ? "" : " default " + byDefault);
        }

        String value(Random random) {
            return !notNull && random.nextInt(5) == 0 ? "null" : kind.literal(random);
        }
    }

    /** Together they have every type as a column, and every type of key. The last has no key. */
    static List<RandomTable> of(Random random, int count, List<ColumnKind> moreKinds) {
        List<ColumnKind> kinds = ColumnKind.all();
        kinds.addAll(moreKinds);
        List<ColumnKind> keys = new ArrayList<>(ColumnKind.KEYS);
        Collections.shuffle(kinds, random);
        Collections.shuffle(keys, random);
        List<RandomTable> tables = new ArrayList<>();
        for (int table = 0; table < count; table++) {
            boolean isKeyless = table == count - 1;
            boolean fullIdentity = isKeyless || table % 3 == 2;
            List<Field> key = new ArrayList<>();
            for (int index = table; index < keys.size() && !isKeyless; index += count - 1) {
                key.add(Field.of(keys.get(index), kinds.size() + index, true, random));
            }
            List<Field> others = new ArrayList<>();
            for (int index = table; index < kinds.size(); index += count) {
                // Debezium stops for good at an old row that lacks a NOT NULL sparsevec or, in nanoseconds, timestamp.
                boolean mayBeRequired =
                        fullIdentity || !kinds.get(index).sql().matches("(timestamp|sparsevec)(\\(\\d\\))?");
                others.add(Field.of(kinds.get(index), index, mayBeRequired && random.nextBoolean(), random));
            }
            tables.add(new RandomTable(table == 0 ? "Odd name-å" : "t" + table, key, others, fullIdentity));
        }
        return tables;
    }

    String createSql() {
        String columns = fields().map(field -> field.name() + " " + field.kind().sql()
                        + (field.notNull() ? " not null" : "") + field.defaultSql())
                .collect(joining(", "));
        String primary =
                key.isEmpty() ? "" : key.stream().map(Field::name).collect(joining(", ", ", primary key (", ")"));
        return "create table \"%s\" (n serial, %s%s);".formatted(name, columns, primary)
                + (fullIdentity ? "alter table \"%s\" replica identity full;".formatted(name) : "");
    }

    String insertSql(Random random, int rows) {
        return "insert into \"%s\" values %s;"
                .formatted(
                        name,
                        Stream.generate(() -> fields().map(field -> field.value(random))
                                        .collect(joining(", ", "(default, ", ")")))
                                .limit(rows)
                                .collect(joining(", ")));
    }

    /** Needs three rows. */
    String changeSql(Random random) {
        return insertSql(random, 6)
                + updateSql(others, 1, random)
                + (key.isEmpty() ? "" : updateSql(key, 2, random))
                + "delete from \"%s\" where n = 3;".formatted(name);
    }

    private String updateSql(List<Field> changed, int row, Random random) {
        String values = changed.stream()
                .map(field -> field.name() + " = " + field.value(random))
                .collect(joining(", "));
        return "update \"%s\" set %s where n = %d;".formatted(name, values, row);
    }

    private Stream<Field> fields() {
        return Stream.concat(others.stream(), key.stream());
    }
}
