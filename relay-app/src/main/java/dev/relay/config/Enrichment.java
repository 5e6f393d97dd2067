package dev.relay.config;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A field of the event that a query on the primary fills. */
public record Enrichment(
        String name,

        @ConfigKey(doc = "One SELECT on the primary, without parameters.")
        String query,

        @ConfigKey(doc = "Event column: query column.") Map<String, String> match,

        @ConfigKey(doc = "In a mirror, the tables that it is for. Default: all that have the columns to match.")
        @Nullable
        NamePattern table,

        @ConfigKey(doc = "An array of rows, not one object.", orElse = "false")
        boolean many,

        @ConfigKey(doc = "The array's order. Each may end with desc or nulls last.", optional = true)
        List<String> orderBy,

        @ConfigKey(doc = "What becomes of an event that matches no row.", orElse = "keep")
        Missing missing)
        implements Section.Named {
    public enum Missing {
        KEEP,
        SKIP,
        DELETE
    }

    public Enrichment {
        query = query.strip();
    }

    @Override
    public void check(Setting enrichment) {
        if (!many && enrichment.optional("order_by").isPresent()) {
            throw enrichment.required("order_by").error("orders an array. Add many: true, or remove it");
        }
        if (match.isEmpty()) {
            throw enrichment.required("match").error("is empty. Write {event_column: query_column}");
        }
    }
}
