package dev.relay.config;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The rules for the tables that a pattern matches. The name is that pattern. */
public record TableRules(
        String name,
        List<String> columns,
        List<String> excludeColumns,
        Map<String, Mask> mask,
        @Nullable String where) implements Section.Named, RowRules {
    public NamePattern pattern() {
        return NamePattern.parse(name);
    }

    @Override
    public void check(Setting rules) {
        try {
            NamePattern.parse(name);
        } catch (IllegalArgumentException invalid) {
            throw rules.error(String.valueOf(invalid.getMessage()));
        }
    }
}
