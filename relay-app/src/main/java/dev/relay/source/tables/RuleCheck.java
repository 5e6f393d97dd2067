package dev.relay.source.tables;

import static java.util.stream.Collectors.toMap;

import dev.relay.config.Spelling;
import dev.relay.config.TableRules;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Setup's check of the rules. One that matches nothing is most likely a slip, which would leave a column unprotected. */
record RuleCheck(Database primary, Rulebook rulebook, List<SourceTable> tables, Findings findings) {
    /** The generated columns that read another column, and the columns that a table inherits. */
    private static final String DERIVED = """
            select adrelid::int8, g.attname::text, adrelid::int8, a.attname::text
            from pg_attrdef d join pg_attribute g on (g.attrelid, g.attnum) = (adrelid, adnum) and g.attgenerated <> ''
            join pg_depend on (classid, objid, refclassid) = ('pg_attrdef'::regclass, d.oid, 'pg_class'::regclass)
            join pg_attribute a on (a.attrelid, a.attnum) = (refobjid, refobjsubid)
            where adrelid = any (?::oid[])
            union all
            select inhrelid::int8, attname::text, inhparent::int8, attname::text
            from pg_inherits join pg_attribute on attrelid = inhparent and attnum > 0 and not attisdropped
            where inhparent = any (?::oid[])
            """;

    record Derivation(long table, String column, long fromTable, String fromColumn) {}

    void run() {
        List<SourceTable> ruled =
                tables.stream().filter(table -> table.rules() != null).toList();
        for (SourceTable table : ruled) {
            Optional.ofNullable(table.mistakeInRules())
                    .ifPresent(mistake -> findings.problem(table.name() + " cannot be mirrored: " + mistake + "."));
        }
        List<RuleReader> readers = ruled.stream().map(rulebook::readerOf).toList();
        for (TableRules rule : rulebook.rules()) {
            check(
                    rule,
                    readers.stream()
                            .filter(reader -> reader.rules().contains(rule))
                            .toList());
        }
        if (!ruled.isEmpty()) {
            warnOfDerivedColumns(ruled.stream().map(SourceTable::oid).toArray(Long[]::new));
        }
    }

    private void check(TableRules rule, List<RuleReader> matched) {
        String subject = "tables has rules for " + rule.name();
        if (!matched.isEmpty()) {
            rule.namedColumns().distinct().forEach(name -> checkColumn(rule, name, matched));
        } else if (rulebook.hasMatched(rule)) {
            findings.warning(subject + ", which is no longer mirrored. They apply again if it comes back.");
        } else {
            List<String> names =
                    tables.stream().map(table -> table.name().toString()).toList();
            findings.problem(
                    subject + ", which matches no table that the source includes. For a partition, name its parent. "
                            + Spelling.hint(rule.name(), names));
        }
    }

    /** Without a wildcard, a name that no column has had is the table's {@link Rules#mistake}. */
    private void checkColumn(TableRules rule, String name, List<RuleReader> matched) {
        String subject = "the rules for " + rule.name() + " name the column \"" + name + "\"";
        if (matched.stream().allMatch(table -> table.aliases(name).isEmpty())) {
            if (rule.name().contains("*")) {
                List<String> columns = matched.stream()
                        .flatMap(table -> table.positions().keySet().stream())
                        .toList();
                findings.problem(subject + ", which none of those tables has. " + Spelling.hint(name, columns));
            }
        } else if (matched.stream().allMatch(table -> table.meant(name).isEmpty())) {
            findings.warning(subject + ", which has been dropped. They apply again if a column gets that name.");
        }
    }

    /** Only the user knows whether such a column gives the hidden one away, as lower(email) does and length(email) does not. */
    private void warnOfDerivedColumns(Long[] ruled) {
        Map<Long, SourceTable> byOid = tables.stream().collect(toMap(SourceTable::oid, table -> table));
        for (Derivation found : primary.list(DERIVED, Derivation.class, ruled, ruled)) {
            SourceTable table = byOid.get(found.table());
            SourceTable from = byOid.get(found.fromTable());
            if (table != null && from != null && hides(from, found.fromColumn()) && !hides(table, found.column())) {
                findings.warning(
                        "the column " + found.column() + " of " + table.name() + " is sent as it is, though it is "
                                + (table.equals(from)
                                        ? "generated from the hidden " + found.fromColumn()
                                        : "inherited from " + from.name() + ", which hides it")
                                + ". To hide it, give it a rule of its own.");
            }
        }
    }

    private static boolean hides(SourceTable table, String column) {
        return table.rules() != null && table.rules().hidden().containsKey(column);
    }
}
