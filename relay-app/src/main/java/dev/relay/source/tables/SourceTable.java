package dev.relay.source.tables;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Message;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.function.Uncheck;
import org.jspecify.annotations.Nullable;

/**
 * A table of the primary, as its catalog has it. Staging stores this record as JSON, to tell later what has changed.
 *
 * @param key empty if it has none
 * @param positions how many columns it has ever had
 * @param file where its rows are. TRUNCATE, VACUUM FULL and an ALTER that rewrites them each give it a new one.
 * @param partitions by their OIDs
 * @param piecewise it is partitioned and has no primary key. A new partition would then start with no replica identity,
 *     and publishing the parent would make the application's UPDATEs of it fail. So each is published once it is vetted.
 * @param members what the publication must list for it
 * @param entry tells this time in the publication from any other; 0 unless all its members are there
 * @param narrowed someone has given its entry a column list or a row filter, which makes it unfit
 * @param unreadable this role may not read all its rows, which makes it unfit, though perhaps not to another role
 * @param unfit why it cannot be mirrored, with the fix; null if it can
 * @param rules null if the file has none for it
 */
record SourceTable(
        long oid,
        TableName name,
        List<Attribute> attributes,
        List<String> key,
        boolean partitioned,
        int positions,
        long file,
        Map<Long, Partition> partitions,
        boolean piecewise,
        List<Member> members,
        long entry,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean narrowed,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean unreadable,
        @Nullable String unfit,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Rules rules) {

    private static final ObjectMapper JSON = new ObjectMapper();

    /**
     * A column.
     *
     * @param computed it is generated, and the stream does not carry it
     * @param filled rows from before it was added have a value for it, or may have
     * @param version changes with any DDL on this column
     * @param labels of the enum that it holds, by their OIDs
     * @param versions of what can change under its values with no DDL on the column: by OID, each enum label and
     *     composite type that it holds; and under 0, in a key's first column, the key's constraint and its index's file. Null in
     *     what format 1 stored.
     */
    record Attribute(
            String name,
            int position,
            long type,
            int modifier,
            boolean computed,
            boolean filled,
            long version,
            boolean notNull,
            @Nullable String defaultSql,
            Map<Long, String> labels,
            @Nullable Map<Long, String> versions) {
        /** A new length or precision that changes values also rewrites the table, so it does not count here. */
        boolean holdsWhat(Attribute earlier) {
            return name.equals(earlier.name)
                    && position == earlier.position
                    && hasType(earlier.type)
                    && computed == earlier.computed
                    && (!computed || version == earlier.version)
                    && !relabels(earlier);
        }

        /** For a hidden column, whose default and labels are among its values. The versions still show a renamed label. */
        private Attribute concealed() {
            return new Attribute(
                    name, position, type, modifier, computed, filled, version, notNull, null, Map.of(), versions);
        }

        boolean hasType(long other) {
            return PgType.spellAlike(type, other);
        }

        boolean relabels(Attribute earlier) {
            return position == earlier.position
                    && !(labels.entrySet().containsAll(earlier.labels.entrySet()) && keepsVersionsOf(earlier));
        }

        private boolean keepsVersionsOf(Attribute earlier) {
            Map<Long, String> own = versions;
            return own == null
                    || earlier.versions == null
                    || earlier.versions.entrySet().stream()
                            .allMatch(old -> isSame(
                                    old.getKey(),
                                    String.valueOf(old.getValue()),
                                    String.valueOf(own.get(old.getKey()))));
        }

        /** A wider varchar gives the key a new constraint, and REINDEX a new file. Only with both was it ever without one. */
        private static boolean isSame(long id, String old, String now) {
            return id == 0
                    ? !Collections.disjoint(List.of(old.split(" ", -1)), List.of(now.split(" ", -1)))
                    : old.equals(now);
        }
    }

    record Member(TableName name, boolean published) {}

    /** The {@code link} is another each time that it is attached or published. */
    record Partition(long file, long link) {}

    static SourceTable parse(String json) {
        return Uncheck.get(() -> JSON.readValue(json, SourceTable.class));
    }

    String json() {
        return JSON.valueToTree(this).toString();
    }

    SourceTable with(Rules found) {
        List<Attribute> safe = attributes.stream()
                .map(column -> found.hidden().containsKey(column.name()) ? column.concealed() : column)
                .toList();
        return new SourceTable(
                oid,
                name,
                safe,
                key,
                partitioned,
                positions,
                file,
                partitions,
                piecewise,
                members,
                entry,
                narrowed,
                unreadable,
                unfit == null ? found.mistake() : unfit,
                found);
    }

    @Nullable
    String mistakeInRules() {
        return rules == null ? null : rules.mistake();
    }

    /** The positions of its columns. */
    Map<String, Integer> schema() {
        Map<String, Integer> schema = new LinkedHashMap<>();
        attributes.forEach(column -> schema.put(column.name(), column.position()));
        return schema;
    }

    @JsonIgnore
    boolean isFiltered() {
        return rules != null && rules.isFiltered();
    }

    boolean hasHashedKey() {
        return rules != null && rules.hashesAny(key);
    }

    /** SQL that is true of the rows that are sent. */
    String condition() {
        RowExpression where = rules == null ? null : rules.where();
        return where == null ? "true" : where.over(Sql::identifier);
    }

    /** As a FROM clause names it. Tables that merely inherit from it are not published with it, so they are left out. */
    String fromItem() {
        return (partitioned ? "" : "only ") + name.sql();
    }

    /** Whether it can be mirrored, and all of it is published. */
    @JsonIgnore
    boolean isReady() {
        return unfit == null && entry != 0;
    }

    /** Whether a schema change since an earlier look has given rows other values, of which the stream says nothing. */
    boolean rewrites(SourceTable earlier) {
        List<Attribute> added = attributes.stream()
                .filter(now -> now.position() > earlier.positions)
                .toList();
        boolean columnCameAndWent = added.size() < positions - earlier.positions;
        return earlier.attributes.stream().anyMatch(old -> attributes.stream().noneMatch(now -> now.holdsWhat(old)))
                || added.stream().anyMatch(Attribute::filled)
                || columnCameAndWent
                || hasOtherRules(earlier)
                || recomputed(earlier).findAny().isPresent();
    }

    private boolean hasOtherRules(SourceTable earlier) {
        return (rules == null || earlier.rules == null)
                ? !Objects.equals(rules, earlier.rules)
                : !rules.filtersAs(earlier.rules)
                        || rules.changes(List.copyOf(earlier.schema().keySet()), earlier.rules);
    }

    /** ALTER … USING can keep the type, and a new column's default can be gone again. Either leaves a new file. */
    Stream<Attribute> recomputed(SourceTable earlier) {
        boolean hasNewFile = file != earlier.file
                || partitions.entrySet().stream().anyMatch(now -> {
                    Partition old = earlier.partitions.get(now.getKey());
                    return old != null && old.file() != now.getValue().file();
                });
        return attributes.stream()
                .filter(now -> hasNewFile
                        && earlier.attributes.stream()
                                .noneMatch(old -> old.position() == now.position() && old.version() == now.version()));
    }

    /** Whether it has as many columns as at an earlier look, of the same types and lengths. */
    boolean declares(SourceTable earlier) {
        Function<Attribute, List<Number>> declaration = column -> List.of(column.type(), column.modifier());
        return attributes.stream()
                .map(declaration)
                .toList()
                .equals(earlier.attributes.stream().map(declaration).toList());
    }

    /** Whether its keys have another form than at an earlier look, so that sinks cannot even match the old ones. */
    boolean rekeys(SourceTable earlier) {
        return !key.equals(earlier.key)
                || hasHashedKey() != earlier.hasHashedKey()
                || (rules != null && earlier.rules != null && rules.changes(key, earlier.rules))
                || (key.isEmpty() && (rewrites(earlier) || lostRows(earlier)))
                || key.stream()
                        .anyMatch(column -> !attribute(column)
                                .hasType(earlier.attribute(column).type()));
    }

    /** Whether some keys of an earlier look may be gone, with no delete in the stream. */
    boolean lostRows(SourceTable earlier) {
        return !partitions.entrySet().containsAll(earlier.partitions.entrySet())
                || (isFiltered() && rewrites(earlier))
                || recomputed(earlier).anyMatch(now -> key.contains(now.name()))
                || key.stream().anyMatch(column -> !attribute(column).holdsWhat(earlier.attribute(column)));
    }

    private Attribute attribute(String column) {
        return attributes.stream()
                .filter(attribute -> attribute.name().equals(column))
                .findAny()
                .orElseThrow();
    }

    /** Whether the stream's columns are this table's, but for some that were added later. */
    boolean hasColumns(List<Message.Attribute> streamed) {
        List<Attribute> sent =
                attributes.stream().filter(own -> !own.computed()).toList();
        // A partition that is published by itself may have its columns in another order.
        return streamed.size() <= sent.size()
                && IntStream.range(0, streamed.size()).allMatch(index -> {
                    var attribute = streamed.get(index);
                    return (piecewise ? sent : sent.subList(index, index + 1))
                            .stream()
                                    .anyMatch(own ->
                                            own.name().equals(attribute.name()) && own.hasType(attribute.type()));
                });
    }

    /** The partitions that have been attached since an earlier look, perhaps for a second time. */
    List<Long> attachedSince(SourceTable earlier) {
        return partitions.entrySet().stream()
                .filter(now -> {
                    Partition old = earlier.partitions.get(now.getKey());
                    return old == null || old.link() != now.getValue().link();
                })
                .map(Map.Entry::getKey)
                .toList();
    }

    /** Whether a look would ask for nothing. A table that is truncated all the time never has the file that was last seen. */
    boolean isAsSeen(SourceTable earlier) {
        return isReady()
                && entry == earlier.entry
                && !rekeys(earlier)
                && !rewrites(earlier)
                && !lostRows(earlier)
                && attachedSince(earlier).isEmpty();
    }
}
