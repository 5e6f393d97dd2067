package dev.relay.source.tables;

import static java.util.stream.Collectors.toSet;

import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The names that a table with rules, and its columns, have had. It lets a rule follow a rename. Staging stores this
 * record as JSON.
 *
 * @param server the identity of the database in which the OID counts
 * @param names the table's, the newest last
 * @param partitions the OIDs of all that it has had, each of which keeps the rules if it is detached
 * @param schemas each list of columns that has been seen, with their positions, the newest last
 * @param rules the file's rules for the table, as text
 * @param ruledAs the table's name when they last changed
 * @param meanings the position of the column that the rules mean by each name
 */
record NameHistory(
        String server,
        long oid,
        List<TableName> names,
        Set<Long> partitions,
        List<Map<String, Integer>> schemas,
        String rules,
        String ruledAs,
        Map<String, Integer> meanings) {
    static NameHistory empty(String server, long oid) {
        return new NameHistory(server, oid, List.of(), Set.of(), List.of(), "", "", Map.of());
    }

    /** Rules that have just been changed mean the names of today. Otherwise a name stays with its column until that is dropped. */
    NameHistory seeing(SourceTable table, List<TableName> tableNames, String presentRules) {
        Map<String, Integer> schema = table.schema();
        boolean changed = !rules.equals(presentRules);
        Map<String, Integer> bound = new LinkedHashMap<>(meanings);
        schema.forEach((name, position) ->
                bound.merge(name, position, (old, now) -> changed || !schema.containsValue(old) ? now : old));
        Set<Long> parts = Stream.concat(partitions.stream(), table.partitions().keySet().stream())
                .collect(toSet());
        String as = changed ? table.name().name() : ruledAs;
        return new NameHistory(server, oid, tableNames, parts, withLast(schemas, schema), presentRules, as, bound);
    }

    /** The start of the history of a table that replaces this one, or was a partition of it. Only names tie their columns together. */
    NameHistory continuedBy(String itsServer, SourceTable table) {
        Map<String, Integer> last = schemas.get(schemas.size() - 1);
        Map<String, Integer> theirs = table.schema();
        Map<String, Integer> bound = new LinkedHashMap<>();
        meanings.forEach((name, position) -> last.keySet().stream()
                .filter(column -> position.equals(last.get(column)) && theirs.containsKey(column))
                .forEach(column -> bound.put(name, theirs.get(column))));
        List<TableName> until =
                names.contains(table.name()) ? names.subList(0, names.indexOf(table.name()) + 1) : names;
        return new NameHistory(itsServer, table.oid(), until, Set.of(), List.of(), rules, ruledAs, bound);
    }

    /** For columns that only the stream has shown, and that have gone again. */
    NameHistory withPast(Map<String, Integer> schema) {
        List<Map<String, Integer>> all =
                Stream.concat(Stream.of(schema), schemas.stream()).toList();
        return new NameHistory(server, oid, names, partitions, all, rules, ruledAs, meanings);
    }

    static <T> List<T> withLast(List<T> items, T last) {
        List<T> all = new ArrayList<>(items);
        all.remove(last);
        all.add(last);
        return all;
    }

    /** Every name of every column that has had this one. */
    Set<String> aliases(String name) {
        Set<Integer> positions = schemas.stream()
                .flatMap(schema -> Stream.ofNullable(schema.get(name)))
                .collect(toSet());
        return schemas.stream()
                .flatMap(schema -> schema.keySet().stream().filter(other -> positions.contains(schema.get(other))))
                .collect(toSet());
    }

    /** The positions of the stream's columns, which it does not give. Empty if no schema has had them, in this order if that counts. */
    Optional<Map<String, Integer>> positionsOf(Collection<String> streamed, boolean inOrder) {
        for (int index = schemas.size() - 1; index >= 0; index--) {
            Map<String, Integer> schema = schemas.get(index);
            if (schema.keySet().containsAll(streamed)) {
                Map<String, Integer> found = new LinkedHashMap<>();
                streamed.forEach(name -> found.put(name, schema.get(name)));
                if (!inOrder || found.values().stream().sorted().toList().equals(List.copyOf(found.values()))) {
                    return Optional.of(found);
                }
            }
        }
        return Optional.empty();
    }
}
