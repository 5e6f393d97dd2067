package dev.relay.config;

import dev.relay.postgres.TableName;
import java.util.List;

/** The tables or collections that a mirror takes: those that an include matches, and no exclude. */
public record Selection(List<NamePattern> include, List<NamePattern> exclude) {
    public boolean takes(TableName table) {
        return include.stream().anyMatch(pattern -> pattern.matches(table))
                && exclude.stream().noneMatch(pattern -> pattern.matches(table));
    }
}
