package dev.relay.source.slot;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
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
        List<String> idle = primary.query(handle -> handle.createQuery("""
                        select slot_name from pg_replication_slots
                        join pg_publication p on pubname = slot_name join pg_publication_rel r on r.prpubid = p.oid
                        where database = current_database() and not active and r.prrelid = any (:tables::oid[])
                          and slot_name <> :own and left(slot_name, -8) = left(:own, -8)
                        """)
                .bindArray("tables", Long.class, tables)
                .bind("own", capture)
                .mapTo(String.class)
                .list());
        // The start can be another pipeline's too, since it keeps only 40 ASCII characters of the name.
        return idle.stream()
                .filter(slot -> new Registry(staging)
                        .all().stream().noneMatch(known -> known.capture().equals(slot)))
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
