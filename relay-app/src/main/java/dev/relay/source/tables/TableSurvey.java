package dev.relay.source.tables;

import dev.relay.config.NamePattern;
import dev.relay.config.Selection;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a pipeline that is not set up yet would find on the primary. */
public final class TableSurvey {
    /**
     * A table.
     *
     * @param key empty if it has none
     * @param unfit why it cannot be mirrored, with the fix; null if it can
     */
    public record Entry(
            TableName name, List<String> key, @Nullable String unfit) {}

    private final TableCatalog catalog;

    public TableSurvey(Database primary, List<NamePattern> include) {
        this.catalog = new TableCatalog(primary, new Selection(include, List.of()), "");
    }

    /** Every table that a pattern could match. */
    public List<TableName> allNames() {
        return catalog.names().values().stream()
                .sorted(Comparator.comparing(TableName::toString))
                .toList();
    }

    public List<Entry> matching() {
        return catalog.tables().stream()
                .map(table -> new Entry(table.name(), table.key(), table.unfit()))
                .toList();
    }
}
