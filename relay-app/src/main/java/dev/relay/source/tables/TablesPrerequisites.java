package dev.relay.source.tables;

import dev.relay.config.NamePattern;
import dev.relay.config.Spelling;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Prerequisites;
import java.util.Collection;
import java.util.List;

/** What the primary must offer before its tables can be mirrored. */
final class TablesPrerequisites extends Prerequisites {
    TablesPrerequisites(Database primary, Findings findings) {
        super(primary, findings);
    }

    void check(TableCatalog catalog, List<SourceTable> tables, boolean setUp) {
        checkPrimarySettings("relay run is stopped or staging is down", false);
        if (!setUp) {
            checkNewPublication();
            checkNewSlot();
        }
        Collection<TableName> all = catalog.names().values();
        List<String> names = all.stream().map(TableName::toString).toList();
        for (NamePattern pattern : catalog.selection().include()) {
            if (all.stream().noneMatch(pattern::matches)) {
                String text = "include has " + pattern.text() + ", which matches no table of " + primary + ". ";
                // A name without a wildcard is likely a slip. Once set up, its table may have been dropped.
                if (setUp || pattern.text().contains("*")) {
                    findings.warning(text + "Tables that match it later will be mirrored.");
                } else {
                    findings.problem(text + Spelling.hint(pattern.text(), names));
                }
            }
        }
        for (NamePattern pattern : catalog.selection().exclude()) {
            if (!pattern.text().contains("*") && all.stream().noneMatch(pattern::matches)) {
                findings.warning("exclude has " + pattern.text() + ", which keeps nothing back: " + primary
                        + " has no such table, or it is a partition, which goes with its parent. "
                        + Spelling.hint(pattern.text(), names));
            }
        }
        new RuleCheck(primary, catalog.rulebook(), tables, findings).run();
        for (SourceTable table : tables) {
            if (table.mistakeInRules() != null) {
                continue;
            }
            if (table.unfit() != null) {
                findings.warning(table.name() + " is left out: " + table.unfit());
            } else if (table.entry() == 0) {
                checkOwner(table.oid(), table.name());
            }
        }
    }
}
