package dev.relay.faults.schemas;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A table as the primary's catalog has it now, read by the rules of docs/events.md and docs/tables.md. */
record SourceTable(String oid, String schema, String name, boolean partitioned, List<Attribute> attributes) {
    /** Composite and extension types are sent as their text, in an array too. All others are as {@code to_jsonb} has them. */
    private static final String COLUMNS = """
            select c.oid, relname, relkind = 'p', attnum, attname, format_type(atttypid, atttypmod), attgenerated,
                   (with recursive inner_type (id, in_array, depth) as (
                        select atttypid, false, 0
                        union all
                        select greatest(typbasetype, typelem), in_array or typtype <> 'd', depth + 1
                        from inner_type join pg_type on oid = id
                        where typtype = 'd' or typinput = 'array_in'::regproc)
                    select case when typnamespace = 'pg_catalog'::regnamespace then ''
                                when in_array then '::text[]' else '::text' end
                    from inner_type join pg_type on oid = id order by depth desc limit 1),
                   exists (select from pg_index where indrelid = c.oid and attnum = any (indkey)
                           and case relreplident when 'i' then indisreplident else indisprimary and indimmediate end)
            from pg_class c join pg_namespace n on n.oid = relnamespace join pg_attribute on attrelid = c.oid
            where nspname = %s and relkind in ('r', 'p') and not relispartition and attnum > 0 and not attisdropped
            order by relname, attnum
            """;

    /** {@code generated} is {@code s} for stored, {@code v} for virtual, or else empty. */
    record Attribute(String number, String name, String type, String generated, String cast, boolean inKey) {
        String json() {
            return "to_jsonb(" + Names.quote(name) + cast + ")";
        }
    }

    /** A value as JSON, as a cast to text gives it, and as its type prints it. */
    record Cell(
            JsonNode json, @Nullable String text, @Nullable String printed) {}

    static List<SourceTable> in(Sql session, String schema) {
        Map<String, SourceTable> tables = new LinkedHashMap<>();
        for (List<String> row : session.rows(COLUMNS.formatted(Names.literal(schema)))) {
            tables.computeIfAbsent(
                            row.get(0),
                            oid -> new SourceTable(oid, schema, row.get(1), isTrue(row.get(2)), new ArrayList<>()))
                    .attributes
                    .add(new Attribute(row.get(3), row.get(4), row.get(5), row.get(6), row.get(7), isTrue(row.get(8))));
        }
        return List.copyOf(tables.values());
    }

    static SourceTable named(Sql session, String schema, String name) {
        return in(session, schema).stream()
                .filter(table -> table.name.equals(name))
                .findAny()
                .orElseThrow();
    }

    private static boolean isTrue(String text) {
        return text.equals("t");
    }

    List<String> key() {
        return attributes.stream().filter(Attribute::inKey).map(Attribute::name).toList();
    }

    /** A select list whose rows {@link #cells} reads. */
    String selectList() {
        return attributes.stream()
                .map(column -> "%s, %2$s::text, %2$s".formatted(column.json(), Names.quote(column.name)))
                .collect(joining(", "));
    }

    Map<String, Cell> cells(List<String> row) {
        Map<String, Cell> cells = new LinkedHashMap<>();
        for (int i = 0; i < attributes.size(); i++) {
            cells.put(
                    attributes.get(i).name,
                    new Cell(Json.parse(row.get(3 * i)), row.get(3 * i + 1), row.get(3 * i + 2)));
        }
        return cells;
    }

    /** An inheriting table is mirrored under its own name, so its rows are not its parent's. */
    List<Map<String, Cell>> rows(Sql session) {
        return session
                .rows("select " + selectList() + " from " + (partitioned ? "" : "only ") + Names.quote(schema, name))
                .stream()
                .map(this::cells)
                .toList();
    }
}
