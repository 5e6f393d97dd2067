package dev.relay.source.slot;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;

/**
 * An idle slot that another staging database made for the same pipeline and table. When staging is lost and replaced
 * by an empty one, this is the only trace of the events that were lost with it.
 */
public record AbandonedSlot(String name) {
    public static Optional<AbandonedSlot> find(Database primary, Database staging, String capture, List<Long> tables) {
        // The end of a capture's name is a digest of its staging database.
        List<String> idle = primary.list("""
                        select slot_name from pg_replication_slots
                        join pg_publication p on pubname = slot_name join pg_publication_rel r on r.prpubid = p.oid
                        where database = current_database() and not active and r.prrelid = any (?::oid[])
                    and slot_name <> ? and left(slot_name, -8) = left(?, -8)
                """, String.class, tables.toArray(Long[]::new), capture, capture);
        // A name keeps only 40 ASCII characters of the pipeline's, so the slot may belong to another pipeline of this
        // staging.
        List<String> registered =
                new Registry(staging).all().stream().map(Registration::capture).toList();
        return idle.stream()
                .filter(slot -> !registered.contains(slot))
                .findFirst()
                .map(AbandonedSlot::new);
    }

    public String advice() {
        return "the slot " + name + " served this pipeline in another staging database, and has no reader."
                + " If that staging is lost, the slot fills the primary's disk until you run there:"
                + " select pg_drop_replication_slot('" + name + "'); drop publication " + name;
    }

    /** For the transaction that records a new pipeline. How far the other staging had delivered is unknown. */
    public String gapSql(String pipeline) {
        return "update relay.pipelines set gap = %s, delivered_xid = null where name = %s;\n"
                .formatted(Sql.literal(advice()), Sql.literal(pipeline));
    }
}
