package dev.relay.source.log;

import dev.relay.config.LogSource;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Registration;
import java.util.Objects;
import java.util.Optional;

/** The ways in which rows can be missed that show when the servers are compared with what setup recorded. */
final class Gaps {
    private Gaps() {}

    static Optional<String> inSubscription(Registration registration, StagingSide queue) {
        if (!queue.subscribed()) {
            return Optional.of("the subscription " + registration.capture() + " was dropped");
        }
        return queue.attached()
                ? Optional.empty()
                : Optional.of("the subscription " + registration.capture() + " no longer writes to the queue");
    }

    /**
     * A subscription skips all that a restored primary writes, until its WAL is back where it was. {@link LogFailover}
     * handles a new timeline.
     */
    static boolean primaryWentBack(Registration registration, Server primary, PrimarySide source) {
        return primary.timeline().equals(registration.primaryTimeline()) && source.lsn() < registration.primaryLsn();
    }

    static Optional<String> onPrimary(LogSource log, Registration registration, Server primary, PrimarySide source) {
        TableName table = registration.queue().table();
        Slot slot = source.slot();

        String recorded = registration.identity().membership();
        if (primaryWentBack(registration, primary, source)) {
            return Optional.of(Slot.WENT_BACK);
        }
        Optional<String> gap = Slot.gap(slot, registration.capture());
        if (gap.isPresent()) {
            return gap;
        }
        if (!Objects.equals(source.tableOid(), registration.sourceOid())) {
            return Optional.of(table + " was dropped, renamed or swapped for another table on the primary");
        }
        if (!source.entry().exists()) {
            return Optional.of(
                    "the publication " + registration.capture() + " no longer publishes the INSERTs of " + table);
        }
        Optional<String> edit = source.entry().harmfulEdit(log, registration);
        if (edit.isPresent()) {
            return edit;
        }
        if (recorded != null && !source.entry().continues(recorded)) {
            return Optional.of(table + " was taken out of the publication " + registration.capture()
                    + " and put back, or its row filter or column list was changed by hand");
        }
        if (source.entry().beyondInserts()) {
            return Optional.of("the publication " + registration.capture()
                    + " was changed by hand to publish more than INSERTs, which can change or empty the queue");
        }
        return Optional.ofNullable(source.blindSpot());
    }
}
