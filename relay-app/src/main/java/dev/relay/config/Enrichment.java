package dev.relay.config;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A field of the event that a query on the primary fills. Its match maps the event's columns to the query's. */
public record Enrichment(
        String name,
        @ConfigKey String query,
        @ConfigKey Map<String, String> match,
        @ConfigKey @Nullable NamePattern table,
        @ConfigKey(orElse = "false") boolean many,
        @ConfigKey(optional = true) List<String> orderBy,
        @ConfigKey(orElse = "keep") Missing missing)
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
