package dev.relay.source.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Mask;
import dev.relay.config.MaskKey;
import dev.relay.encoding.model.JsonValue;
import dev.relay.enrich.DocumentQuery;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.Sql;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Builds documents as the recorded tree says, and never as the catalog alone would. Capture sends the documents again
 * whenever it records another tree, so no sink keeps one of a form that came and went.
 */
final class TreeQuery implements DocumentQuery {
    private final Database primary;
    private final Level root;
    private final TableSchema schema;
    private final @Nullable MaskKey maskKey;
    private final boolean hashes;
    private final String document;
    private final String unchangedSql;

    TreeQuery(Database primary, Level root, TableSchema schema, @Nullable MaskKey maskKey) {
        this.primary = primary;
        this.root = root;
        this.schema = schema;
        this.maskKey = maskKey;
        this.hashes = root.withDescendants()
                .flatMap(level -> level.shown().stream())
                .anyMatch(column -> column.mask() == Mask.HASH);
        this.document = DocumentSql.document(root);
        this.unchangedSql = unchangedSql(root);
    }

    /** Were two columns to swap names, a statement could otherwise send the hidden one. */
    private static String unchangedSql(Level root) {
        String columns = root.withDescendants()
                .flatMap(level -> level.used()
                        .map(column -> "(%s, %d::oid, %d, %s, %d::oid, %d)"
                                .formatted(
                                        Sql.literal(level.table().sql()),
                                        level.oid(),
                                        column.position(),
                                        Sql.literal(column.name()),
                                        column.declaredType(),
                                        column.declaredModifier())))
                .distinct()
                .collect(joining(", "));
        return """
                select bool_and(to_regclass(relation) is not distinct from id and (
                    select (attname::text, atttypid, atttypmod) = (name, type, modifier)
                    from pg_attribute where attrelid = id and attnum = place) is true)
                from (values %s) used (relation, id, place, name, type, modifier)
                """.formatted(columns);
    }

    @Override
    public TableSchema schema() {
        return schema;
    }

    @Override
    public String roots() {
        return DocumentSql.roots(root);
    }

    @Override
    public String document() {
        return document;
    }

    @Override
    public void requireCurrent() {
        if (!primary.jdbc(connection -> Sql.value(connection, unchangedSql)).equals("t")) {
            throw Failure.unavailable(
                    "a table of the documents has been altered. They are built again once relay run has followed that.");
        }
    }

    /** Hashes are made here, so that the primary and its log never see their key. */
    @Override
    public byte[] masked(byte[] built) {
        if (!hashes) {
            return built;
        }
        List<JsonValue> plain = new ArrayList<>();
        findHashed(root, JsonValue.of(built), plain);
        JsonBuffer out = new JsonBuffer(built.length + 66 * plain.size());
        int copied = 0;
        for (JsonValue value : plain) {
            out.append(built, copied, value.from());
            out.append('"');
            out.append(requireNonNull(maskKey).hash(value.text().getBytes(UTF_8)));
            out.append('"');
            copied = value.to();
        }
        out.append(built, copied, built.length);
        return out.toBytes();
    }

    /** A row's members are the level's columns and then its embeds, in that order. */
    private static void findHashed(Level level, JsonValue row, List<JsonValue> found) {
        List<JsonValue> members = new ArrayList<>();
        row.forEachMember((name, value) -> members.add(value));
        int columns = level.shown().size();
        for (int index = 0; index < members.size(); index++) {
            JsonValue value = members.get(index);
            if (value.isNull()) {
                continue;
            }
            if (index >= columns) {
                Level child = level.children().get(index - columns);
                (child.many() ? value.elements() : List.of(value))
                        .forEach(each -> findHashed(child.content(), each, found));
            } else if (level.shown().get(index).mask() == Mask.HASH) {
                found.add(value);
            }
        }
    }
}
