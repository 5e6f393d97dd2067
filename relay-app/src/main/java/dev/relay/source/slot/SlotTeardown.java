package dev.relay.source.slot;

import static java.util.stream.Collectors.joining;

import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Server;
import dev.relay.source.Teardown;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The part of a teardown that removes a slot and its publication. */
public record SlotTeardown(Teardown teardown) {
    private static final Duration CATCH_UP_TIMEOUT = Duration.ofSeconds(20);

    /** The pipeline may have left the file, so its primary is looked for among some addresses. */
    public void run(List<PostgresUrl> candidates, Runnable stopReader) {
        String name = teardown.registration().capture();
        Findings search = new Findings();
        Optional<Database> primary = candidates.stream()
                .distinct()
                .map(url -> Database.direct("the primary", url))
                .filter(database -> search.attempt(() -> Server.of(database))
                        .filter(server ->
                                !server.standby() && teardown.registration().isOn(server.identity()))
                        .isPresent())
                .findFirst();
        teardown.run(() -> requireAllStaged(primary.orElseThrow(() -> unreachable(search))), () -> {
            stopReader.run();
            primary.ifPresent(database -> Slot.drop(database, name));
        });
        if (primary.isEmpty()) {
            throw Failure.needsPerson(
                    "removed from staging, but its primary could not be reached. If that server still exists, its slot holds WAL. Run there: "
                            + "select pg_drop_replication_slot('" + name + "'); drop publication " + name + ";");
        }
    }

    private static Failure unreachable(Findings search) {
        return Failure.needsPerson("its primary cannot be reached, so its slot would be left behind. "
                + search.problems().stream().map(problem -> problem + " ").collect(joining())
                + "Give the address with --source, or use --force if that server is gone.");
    }

    private void requireAllStaged(Database primary) {
        // A backlog is reported at once, since the wait for the slot can be long.
        teardown.requireEmpty();
        Optional<Slot> slot = Slot.find(primary, teardown.registration().capture());
        if (slot.isPresent() && !slot.get().lost() && !isDrained(primary, slot.get())) {
            throw Failure.needsPerson(
                    "rows may still be on their way from the primary, and would be lost. Deliver them with relay run --until-empty, or use --force.");
        }
    }

    /** A subscription reads its slot by itself. A mirror's slot is read only while Relay runs. */
    private boolean isDrained(Database primary, Slot slot) {
        Registration registration = teardown.registration();
        if (slot.active() || registration.isLog()) {
            return CatchUp.within(CATCH_UP_TIMEOUT, primary, registration);
        }
        return !primary.exists("""
                select from pg_logical_slot_peek_binary_changes(?::name, null, 1, 'proto_version', '1', 'publication_names', ?)
                """, registration.capture(), registration.capture());
    }
}
