package dev.relay.source.slot;

import static java.util.Objects.requireNonNull;

import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Where the primary's history left the timeline that capture was following. Up to there, both have the same WAL. */
public record Fork(long lsn) {
    public static final String NO_COMMON_HISTORY =
            "the primary was restored, or is one that an earlier failover had left behind";

    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** Empty if the primary does not descend from that timeline. */
    public static Optional<Fork> of(Database primary, Server now, String timeline) {
        int parent = Integer.parseUnsignedInt(timeline, 16);
        int own = Integer.parseUnsignedInt(now.timeline(), 16);
        if (own < parent) {
            return Optional.empty();
        }
        try (Connection connection = primary.replication(TIMEOUT)) {
            // Each line has an ancestor, the LSN at which it was left, and a reason.
            return requireNonNull(Sql.rows(connection, "TIMELINE_HISTORY " + own)
                            .get(0)
                            .get(1))
                    .lines()
                    .map(line -> line.split("\t", -1))
                    .filter(fields -> fields[0].equals(String.valueOf(parent)))
                    .findFirst()
                    .map(fields -> new Fork(Lsn.parse(fields[1])));
        } catch (SQLException error) {
            throw primary.failure(error).about("following the primary's failover");
        }
    }

    /**
     * Why the failover may have lost something. Empty if the slot and the position show no loss.
     *
     * @param reached how far capture had read the old primary, if that is known
     * @param certain there were events between the fork and that position
     * @param lateSlot the new primary's slot may begin later than capture's position
     */
    public List<String> gaps(
            String capture, @Nullable Slot slot, @Nullable Long reached, boolean certain, boolean lateSlot) {
        List<String> gaps = new ArrayList<>();
        Slot.gap(slot, capture).ifPresent(gaps::add);
        if (reached != null && reached > lsn) {
            gaps.add(passed(reached, certain));
        } else if (lateSlot) {
            gaps.add("the primary failed over, and its slot " + capture
                    + " may begin later than the old primary's ended");
        }
        return gaps;
    }

    /** The gap of a capture that had read the old primary up to a later LSN, and did or may have found events there. */
    public String passed(long reached, boolean certain) {
        return "the primary failed over to a standby that ends at LSN "
                + Lsn.text(lsn)
                + ", and Relay had read up to "
                + Lsn.text(reached) + ", so it "
                + (certain ? "has delivered or staged" : "may have delivered")
                + " events that the new primary never had";
    }
}
