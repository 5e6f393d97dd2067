package dev.relay.source.tables;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.source.mirror.Upstream.SourceHealth;
import dev.relay.source.slot.Fork;
import dev.relay.source.slot.PublicationVersion;
import dev.relay.source.slot.Slot;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Failovers;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;

/** Compares the primary of a {@code tables} pipeline with staging's record, and follows a failover that has lost nothing. */
record TablesInspector(Pipeline pipeline, Database primary, Database staging) {
    SourceHealth inspect(Registration registration) {
        Server server = Server.of(primary);
        registration.requireSamePrimary(primary, server);
        if (!server.timeline().equals(registration.identity().primaryTimeline())) {
            throw Failure.unavailable(primary + " has just failed over.");
        }
        String capture = registration.capture();
        // The slot is read first: whatever it has confirmed was stored before.
        Slot slot = Slot.find(primary, capture).orElse(null);
        Long stored = storedPosition();
        boolean storesEveryPosition =
                !server.sharesClusterWith(registration.identity().stagingIdentity());
        String gap = Slot.gap(slot, capture).orElse(null);
        if (slot == null || gap != null) {
            return SourceHealth.of(gap);
        }
        if (!isPublishedAsSetUp(registration)) {
            gap = "the publication " + capture + " was dropped, or changed by hand";
        } else if (stored != null && stored > endOfWal()) {
            gap = Slot.WENT_BACK;
        } else if (stored != null && stored < slot.confirmedLsn() && storesEveryPosition) {
            gap = "the slot " + capture + " is ahead of staging, which was restored from a backup or failed over to a"
                    + " standby that lagged, unless something else has made or read the slot";
        }
        return new SourceHealth(
                gap, slot.problems(pipeline.maxWalHeld(), "relay run"), slot.walHeld(), slot.lag(), null);
    }

    /** Capture reads no new timeline before this has judged it, so the slot and the position are as the failover left them. */
    Registration followFailover(Registration seen) {
        Server server = Server.of(primary);
        seen.requireSamePrimary(primary, server);
        if (server.timeline().equals(seen.identity().primaryTimeline())) {
            return seen;
        }
        Slot slot = Slot.find(primary, seen.capture()).orElse(null);
        Long stored = storedPosition();
        Fork fork = Fork.of(primary, server, seen.identity().primaryTimeline()).orElse(null);
        List<String> gaps = new ArrayList<>();
        Slot.gap(slot, seen.capture()).ifPresent(gaps::add);
        if (fork == null) {
            gaps.add(Fork.NO_COMMON_HISTORY);
        } else if (stored != null && stored > fork.lsn()) {
            gaps.add(fork.passed(stored, false));
        } else if (slot != null && slot.confirmedLsn() > fork.lsn()) {
            gaps.add(Fork.lateSlot(seen.capture()));
        }
        return new Failovers(staging).followPrimary(seen, server.timeline(), gaps, () -> {});
    }

    /** The slot, if it can still be read from where it stands. */
    Optional<Slot> usableSlot(Registration registration) {
        String published = PublicationVersion.of(primary, registration.capture())
                .map(PublicationVersion::text)
                .orElse(null);
        return Slot.find(primary, registration.capture())
                .filter(slot -> !slot.lost()
                        && slot.confirmedLsn() <= endOfWal()
                        && Server.of(primary)
                                .identity()
                                .equals(registration.identity().primaryIdentity())
                        && published != null
                        && published.equals(registration.identity().membership())
                        && isPublishedAsSetUp(registration));
    }

    private @Nullable Long storedPosition() {
        return CaptureWriter.position(staging, pipeline.name())
                .map(lsn -> LogSequenceNumber.valueOf(lsn).asLong())
                .orElse(null);
    }

    private long endOfWal() {
        return Long.parseLong(
                primary.jdbc(connection -> Sql.value(connection, "select pg_current_wal_insert_lsn() - '0/0'")));
    }

    /** A role that may only read staging can still inspect, so a failure to record is let pass. */
    private boolean isPublishedAsSetUp(Registration registration) {
        PublicationVersion version = new Publication(primary, registration.capture())
                .state()
                .map(Publication.State::version)
                .orElse(null);
        String recorded = registration.identity().membership();
        if (version == null || version.wasAlteredSince(recorded)) {
            return false;
        }
        if (!version.text().equals(recorded)) {
            new Findings().check(() -> new Registry(staging).recordMembership(registration, version.text()));
        }
        return true;
    }
}
