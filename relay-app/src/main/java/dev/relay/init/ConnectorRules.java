package dev.relay.init;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a connector hides of the tables that one pattern matches. */
final class ConnectorRules {
    final Set<String> columns = new LinkedHashSet<>();
    final Set<String> excluded = new LinkedHashSet<>();
    final Map<String, String> masks = new LinkedHashMap<>();

    @Nullable
    String where;

    String yaml() {
        return (columns.isEmpty() ? "" : "columns: " + YamlText.words(List.copyOf(columns)) + "\n")
                + (excluded.isEmpty() ? "" : "exclude_columns: " + YamlText.words(List.copyOf(excluded)) + "\n")
                + YamlText.mapping("mask", masks)
                + (where == null ? "" : "where: " + YamlText.value(where) + "\n");
    }
}
