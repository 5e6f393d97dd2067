package dev.relay.source.tables;

import dev.relay.config.Pipeline;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.source.mirror.Mirror.SourceHealth;
import dev.relay.source.slot.Fork;
import dev.relay.source.slot.Lsn;
import dev.relay.source.slot.PublicationVersion;
import dev.relay.source.slot.Slot;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Failovers;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares the primary of a {@code tables} pipeline with staging's record, and follows a failover that has lost nothing. */
record TablesInspector(Pipeline pipeline, Database primary, Database staging) {
    SourceHealth inspect(Registration registration) {
        Server server = registration.requireSamePrimary(primary);
        if (!server.timeline().equals(registration.primaryTimeline())) {
            throw Failure.unavailable(primary + " has just failed over.");
        }
        String capture = registration.capture();
        // The slot is read first. Each position is stored before it is confirmed, so the slot cannot then seem to be
        // ahead.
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
        Server server = seen.requireSamePrimary(primary);
        if (server.timeline().equals(seen.primaryTimeline())) {
            return seen;
        }
        Slot slot = Slot.find(primary, seen.capture()).orElse(null);
        Long stored = storedPosition();
        List<String> gaps = Fork.of(primary, server, seen.primaryTimeline())
                .map(fork -> fork.gaps(
                        seen.capture(), slot, stored, false, slot != null && slot.confirmedLsn() > fork.lsn()))
                .orElseGet(() -> Stream.concat(
                                Slot.gap(slot, seen.capture()).stream(), Stream.of(Fork.NO_COMMON_HISTORY))
                        .toList());
        return new Failovers(staging).followPrimary(seen, server.timeline(), gaps, () -> {});
    }

    /** The slot, if it can still be read from where it stands. */
    Optional<Slot> usableSlot(Registration registration) {
        String published = PublicationVersion.of(primary, registration.capture())
                .map(PublicationVersion::text)
                .orElse(null);
        return Slot.find(primary, registration.capture())
                .filter(slot -> slot.isReadable(endOfWal())
                        && registration.isOn(Server.of(primary).identity())
                        && published != null
                        && published.equals(registration.identity().membership())
                        && isPublishedAsSetUp(registration));
    }

    private @Nullable Long storedPosition() {
        return CaptureWriter.position(staging, pipeline.name()).map(Lsn::parse).orElse(null);
    }

    private long endOfWal() {
        return primary.one("select pg_current_wal_insert_lsn() - '0/0'", long.class);
    }

    /** A role that may only read staging can still inspect, so a failure to record the version is ignored. */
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
            BestEffort.run(() -> new Registry(staging).recordMembership(registration, version.text()));
        }
        return true;
    }
}
