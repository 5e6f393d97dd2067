package dev.relay.documents;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Says where a collection's tables are not what its documents and indexes would lead one to expect. */
final class MappingNotes {
    private MappingNotes() {}

    static List<String> of(CollectionMapping collection, List<String> leftOutIndexes) {
        List<String> notes = new ArrayList<>();
        leftOutIndexes.forEach(name -> notes.add(
                index(name, collection) + " is a text, geospatial or wildcard index, which SQL cannot express."));
        for (Index index : collection.indexes.values()) {
            shortfall(index, collection).ifPresent(text -> notes.add(index(index.name, collection) + text));
        }
        for (Table table : collection.tables) {
            table.root().forEachField(field -> {
                if (field.columnsByKind.size() > 1) {
                    notes.add(split(field));
                }
            });
            if (table.extra() != null) {
                notes.add(table.sql() + " has had values that no column can hold. They are in its _extra column.");
            }
        }
        return notes;
    }

    private static String index(String name, CollectionMapping collection) {
        return "the index " + ExtendedJson.mention(name) + " of " + collection.namespace();
    }

    private static Optional<String> shortfall(Index index, CollectionMapping collection) {
        List<Index.Part> parts = index.parts(collection);
        List<Index.Part> covered = collection.dialect.indexable(parts);
        if (parts.isEmpty()) {
            return Optional.of(" waits for its first field to have a column.");
        }
        if (index.built == null && index.wanted(collection) != null) {
            return Optional.of(" is not built yet. If that lasts, the log of relay run says why.");
        }
        if (covered.isEmpty()) {
            return Optional.of(" is a hash index on " + parts.get(0).column().sql()
                    + ", which has had a value too long for a B-tree.");
        }
        if (covered.size() == index.key.size()) {
            return Optional.empty();
        }
        return Optional.of(" covers only "
                + covered.stream().map(part -> part.column().sql()).collect(joining(", "))
                + (covered.size() < parts.size()
                        ? ", since longer keys would not fit a B-tree."
                        : ", since its next field has no column in "
                                + parts.get(0).table().sql() + " or is past the 16th."));
    }

    private static String split(Field field) {
        return "the field " + ExtendedJson.mention(ColumnMapping.path(field)) + " of "
                + field.table.collection.namespace()
                + " is split by kind in " + field.table.sql() + ": "
                + field.columnsByKind.entrySet().stream()
                        .map(kind -> kind.getKey() + " in " + kind.getValue().sql())
                        .collect(joining(", "))
                + ".";
    }
}
