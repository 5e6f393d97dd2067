package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a case's enrichment must give. The session has every extension on its path, so {@code =} is the type's own. */
final class Lookup {
    private final Sql session;
    private final Case subject;
    private final Map<String, JsonNode> known = new HashMap<>();

    Lookup(Sql session, Case subject) {
        this.session = session;
        this.subject = subject;
    }

    JsonNode of(Map<String, SourceTable.Cell> row) {
        SourceTable.Cell reference = row.get("ref");
        return known.computeIfAbsent(literal(reference == null ? null : reference.printed()), this::select);
    }

    /** Whether the row is a tombstone. */
    boolean deletes(JsonNode enrichment) {
        return subject.options().enrichment() == Case.Enrichment.MISSING_DELETE && enrichment.isNull();
    }

    private static String literal(@Nullable String text) {
        return text == null ? "null" : Names.literal(text);
    }

    private JsonNode select(String reference) {
        SourceTable.Attribute key = SourceTable.named(session, subject.schema(), Case.LOOKUP)
                .attributes()
                .get(0);
        return Json.parse(session.value(
                "select coalesce(jsonb_agg(jsonb_build_object('k', k, 'n', n) order by n), '[]') %s from %s where k = %s::%s"
                        .formatted(
                                subject.options().enrichment() == Case.Enrichment.TO_MANY ? "" : "-> 0",
                                Names.quote(subject.schema(), Case.LOOKUP),
                                reference,
                                key.type())));
    }
}
