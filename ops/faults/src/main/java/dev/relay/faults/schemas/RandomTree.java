package dev.relay.faults.schemas;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A random {@code documents} source over some {@link TreeTables}, and the same documents in plain SQL. */
final class RandomTree {
    private static final List<String> NUMBERS = List.of("id", "part", "a", "b");
    private static final List<String> CODES = List.of("c", "d");

    /** A part of the tree, as the file's settings and as SQL. */
    private record Part(Map<String, Object> settings, String sql) {}

    final long seed;
    final TreeTables tables;

    private final Dice dice;
    private final Part root;
    private int aliases;

    RandomTree(long seed, Setting setting) {
        this.seed = seed;
        this.dice = new Dice(seed);
        this.tables = new TreeTables(dice, setting, name());
        Part row = row("r", 0);
        Part where = where("r");
        String key =
                tables.key(0).stream().map(name -> "'" + name + "', r." + name).collect(joining(", "));
        this.root = new Part(
                settings(Map.of("type", "documents", "url", "${PRIMARY_URL}", "table", tables.name(0)), where, row),
                "select jsonb_build_object(%s), %s from %s r where %s"
                        .formatted(key, row.sql, tables.name(0), where.sql));
    }

    /** Of its schema and its pipeline. */
    String name() {
        return "tree" + seed;
    }

    Map<String, Object> source() {
        return root.settings;
    }

    /** Gives each document's key and value. The cast is the one that {@link SourceTable} finds for the column w. */
    String oracle(String cast) {
        return root.sql.replace("$cast", cast);
    }

    private static Map<String, Object> settings(Map<String, Object> own, Part... parts) {
        Map<String, Object> all = new LinkedHashMap<>(own);
        List.of(parts).forEach(part -> all.putAll(part.settings));
        return all;
    }

    private Part where(String alias) {
        String condition =
                dice.pick(List.of("", "", "", "@a <> 3", "@b is null or @b < 6", "length(@big) is distinct from 3000"));
        return condition.isEmpty()
                ? new Part(Map.of(), "true")
                : new Part(
                        Map.of("where", condition.replace("@", "")), "(" + condition.replace("@", alias + ".") + ")");
    }

    private Part row(String alias, int depth) {
        String whole = "(to_jsonb(@) || jsonb_build_object('w', @.w$cast))";
        List<String> few = depth == 0 ? List.of("id", "part", "v") : List.of("v");
        Part own = dice.pick(List.of(
                new Part(Map.of(), whole),
                new Part(Map.of("exclude_columns", List.of("busy", "a")), "(" + whole + " - 'busy' - 'a')"),
                new Part(
                        Map.of("mask", Map.of("v", "redact")),
                        whole + " || jsonb_build_object('v', case when @.v is not null then '***' end)"),
                new Part(
                        Map.of("columns", few),
                        few.stream()
                                .map(name -> "'" + name + "', @." + name)
                                .collect(joining(", ", "jsonb_build_object(", ")")))));
        Map<String, Object> embeds = new LinkedHashMap<>();
        StringBuilder sql = new StringBuilder(own.sql.replace("@", alias));
        for (int left = depth == 0 ? dice.between(2, 3) : dice.between(0, 3 - depth); left > 0; left--) {
            Part embed = embed(alias, depth + 1);
            embeds.put("e" + left, embed.settings);
            sql.append(" || jsonb_build_object('e%d', (%s))".formatted(left, embed.sql));
        }
        return new Part(settings(Map.of("embed", embeds), own), sql.toString());
    }

    private Part embed(String above, int depth) {
        int table = tables.any();
        List<String> key = tables.key(table);
        String alias = "x" + ++aliases;
        Map<String, Object> own = new LinkedHashMap<>(Map.of("table", tables.name(table)));
        String from = tables.name(table) + " " + alias;
        List<String> conditions = new ArrayList<>();
        String parent = above;
        if (dice.percent(25)) {
            String link = tables.name(tables.any());
            parent = alias + "_link";
            Part match = looseMatch(above, parent);
            Part where = where(parent);
            own.put("through", settings(Map.of("table", link), match, where));
            from += ", " + link + " " + parent;
            conditions.addAll(List.of(match.sql, where.sql));
        }
        boolean many = own.containsKey("through") || key.isEmpty() || dice.percent(50);
        own.put("many", many);
        Part match = many ? looseMatch(parent, alias) : match(parent, NUMBERS, alias, key);
        Part where = where(alias);
        conditions.addAll(List.of(match.sql, where.sql));
        // With no key to settle ties, only rows that look the same may tie.
        Part row = key.isEmpty()
                ? new Part(Map.of("columns", List.of("a")), "jsonb_build_object('a', " + alias + ".a)")
                : row(alias, depth);
        List<String> order = new ArrayList<>(key);
        if (key.isEmpty() || (many && dice.percent(50))) {
            own.put("order_by", List.of("a desc nulls last"));
            order.add(0, "a desc nulls last");
        }
        String value = many
                ? "coalesce(jsonb_agg(%s order by %s), '[]')"
                        .formatted(
                                row.sql,
                                order.stream()
                                        .map(column -> alias + "." + column)
                                        .collect(joining(", ")))
                : row.sql;
        return new Part(
                settings(own, match, where, row),
                "select %s from %s where %s".formatted(value, from, String.join(" and ", conditions)));
    }

    /** One that may find several rows. */
    private Part looseMatch(String above, String own) {
        List<String> columns = dice.percent(35) ? CODES : NUMBERS;
        return match(above, columns, own, List.of(dice.pick(columns)));
    }

    private Part match(String above, List<String> choices, String own, List<String> ownColumns) {
        List<String> others = dice.shuffled(choices);
        Map<String, String> pairs = new LinkedHashMap<>();
        ownColumns.forEach(column -> pairs.put(others.get(pairs.size()), column));
        return new Part(
                Map.of("match", pairs),
                pairs.entrySet().stream()
                        .map(pair -> "%s.%s = %s.%s".formatted(above, pair.getKey(), own, pair.getValue()))
                        .collect(joining(" and ")));
    }
}
