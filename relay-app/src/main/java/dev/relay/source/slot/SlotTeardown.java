package dev.relay.source.slot;

import static java.util.stream.Collectors.joining;

import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Server;
import dev.relay.staging.Registration;
import dev.relay.staging.Removal;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Removes what setup made for one pipeline. The caller holds the setup lock. */
public final class SlotTeardown {
    private static final Duration CATCH_UP_PATIENCE = Duration.ofSeconds(20);

    private final Registration registration;
    private final Removal removal;

    public SlotTeardown(Database staging, Registration registration) {

        this.registration = registration;
        this.removal = new Removal(staging, registration);
    }

    /** The pipeline may have left the file, so its primary is looked for among some addresses. */
    public void run(List<PostgresUrl> candidates, boolean force, Runnable stopReader) {
        String name = registration.capture();
        Findings search = new Findings();
        Optional<Database> primary = candidates.stream()
                .distinct()
                .map(url -> Database.direct("the primary", url))
                .filter(database -> search.attempt(() -> Server.of(database))
                        .filter(server -> !server.standby()
                                && server.identity()
                                        .equals(registration.identity().primaryIdentity()))
                        .isPresent())
                .findFirst();
        if (!force) {
            requireDelivered(primary.orElseThrow(
                    () -> Failure.needsPerson("its primary cannot be reached, so its slot would be left behind. "
                            + search.problems().stream()
                                    .map(problem -> problem + " ")
                                    .collect(joining())
                            + "Give the address with --source, or use --force if that server is gone.")));
        }
        removal.begin();
        stopReader.run();
        primary.ifPresent(database -> Slot.drop(database, name));
        removal.finish();
        if (primary.isEmpty()) {
            throw Failure.needsPerson(
                    "removed from staging, but its primary could not be reached. If that server still exists, its slot holds WAL. Run there: "
                            + "select pg_drop_replication_slot('" + name + "'); drop publication " + name + ";");
        }
    }

    /** For a setup that was killed, or given up, after it had made the slot. */
    public static void removeLeftovers(String pipeline, Database primary, Database staging) {
        Slot.drop(primary, Registration.captureName(pipeline, Server.of(staging)));
    }

    private void requireDelivered(Database primary) {
        removal.requireEmpty();
        Optional<Slot> slot = Slot.find(primary, registration.capture());
        if (slot.isPresent() && !slot.get().lost() && !isSpent(primary, slot.get())) {
            throw Failure.needsPerson(
                    "rows may still be on their way from the primary, and would be lost. Deliver them with relay run --until-empty, or use --force.");
        }
        removal.requireEmpty();
    }

    /** A subscription reads its slot by itself. A mirror's slot is read only while Relay runs. */
    private boolean isSpent(Database primary, Slot slot) {
        if (slot.active() || registration.isLog()) {
            return CatchUp.within(CATCH_UP_PATIENCE, primary, registration);
        }
        return primary.query(handle -> handle.select("""
        select not exists (select from pg_logical_slot_peek_binary_changes(?::name, null, 1, 'proto_version', '1', 'publication_names', ?))
        """, registration.capture(), registration.capture())
                .mapTo(boolean.class)
                .one());
    }
}
