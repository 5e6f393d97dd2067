package dev.relay.source.tables;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.postgres.TableName;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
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
 * @param unfit why it cannot be mirrored, with the fix; null if it can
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
        @Nullable String unfit) {
    private static final ObjectMapper JSON = new ObjectMapper();

    /**
     * A column.
     *
     * @param computed it is generated, and the stream does not carry it
     * @param filled rows from before it was added have a value for it, or may have
     * @param version changes with any DDL on this column
     * @param labels of the enum that it holds, by their OIDs
     */
    record Attribute(
            String name,
            int position,
            long type,
            int modifier,
            boolean computed,
            boolean filled,
            long version,
            Map<Long, String> labels) {
        boolean holdsWhat(Attribute earlier) {
            return name.equals(earlier.name)
                    && position == earlier.position
                    && type == earlier.type
                    && modifier == earlier.modifier
                    && !relabels(earlier);
        }

        boolean relabels(Attribute earlier) {
            return position == earlier.position && !labels.entrySet().containsAll(earlier.labels.entrySet());
        }
    }

    record Member(TableName name, boolean published) {}

    /** The {@code link} is another each time that it is attached or published. */
    record Partition(long file, long link) {}

    static SourceTable parse(String json) {
        try {
            return JSON.readValue(json, SourceTable.class);
        } catch (JsonProcessingException damaged) {
            throw new UncheckedIOException(damaged);
        }
    }

    String json() {
        return JSON.valueToTree(this).toString();
    }

    /** Without inheriting tables, which are mirrored under their own names. */
    String from() {
        return (partitioned ? "" : "only ") + name.sql();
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
                || recomputed(earlier).findAny().isPresent();
    }

    /** ALTER … USING can keep the type, and a new column's default can be gone again. Either leaves a new file. */
    private Stream<Attribute> recomputed(SourceTable earlier) {
        return attributes.stream().filter(now -> file != earlier.file && !earlier.attributes.contains(now));
    }

    /** Whether the same rows have other keys than at an earlier look. */
    boolean rekeys(SourceTable earlier) {
        return !key.equals(earlier.key)
                || (key.isEmpty() && rewrites(earlier))
                || !keyTypes().equals(earlier.keyTypes())
                || Stream.concat(
                                recomputed(earlier),
                                attributes.stream()
                                        .filter(now ->
                                                earlier.attributes.stream().anyMatch(now::relabels)))
                        .anyMatch(attribute -> key.contains(attribute.name()));
    }

    private List<Long> keyTypes() {
        return attributes.stream()
                .filter(attribute -> key.contains(attribute.name()))
                .map(Attribute::type)
                .toList();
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

    /** As after a TRUNCATE. */
    SourceTable withFilesOf(SourceTable later) {
        Map<Long, Partition> known = new HashMap<>(later.partitions);
        known.keySet().retainAll(partitions.keySet());
        known.replaceAll((id, now) ->
                new Partition(now.file(), requireNonNull(partitions.get(id)).link()));
        return new SourceTable(
                oid,
                name,
                attributes,
                key,
                partitioned,
                positions,
                later.file,
                known,
                piecewise,
                members,
                entry,
                unfit);
    }

    /** A table that is truncated all the time never has the file that was last seen, and that alone means nothing. */
    boolean isAsSeen(SourceTable earlier) {
        return partitioned ? equals(earlier) : equals(earlier.withFilesOf(this));
    }
}
