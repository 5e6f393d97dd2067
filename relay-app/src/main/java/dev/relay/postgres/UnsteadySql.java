package dev.relay.postgres;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds what can make a condition change while its row does not. */
public final class UnsteadySql {
    /** Quoted text is matched to skip it. */
    private static final Pattern UNSTEADY = Pattern.compile(
            "'[^']*'|\\b(Scan (?:Backward )?(?:using .+? )?on \\S+|(?:now|random|timeofday"
                    + "|(?:clock|statement|transaction)_timestamp)(?=\\()|CURRENT_(?:DATE|TIME|TIMESTAMP)\\b|LOCALTIME(?:STAMP)?\\b)");

    private UnsteadySql() {}

    /** The plan is from EXPLAIN VERBOSE of the condition on given values. The result is such as "now" or "the table t". */
    public static Optional<String> partOf(String plan) {
        for (Matcher part = UNSTEADY.matcher(plan.replaceAll("(Function|Subquery|Values) Scan", "")); part.find(); ) {
            if (part.group(1) != null) {
                return Optional.of(part.group(1).replaceFirst("^Scan.* on ", "the table "));
            }
        }
        return Optional.empty();
    }
}
