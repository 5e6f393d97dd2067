package dev.relay.benchmark;

import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.SearchServer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The servers and the user's choices, shared by the scenarios. */
final class Rig {
    final Servers servers;
    final int events;
    final int runs;
    private final Payload payload;
    private final Set<Contender> contenders;
    private final Predicate<Survey.Case> cases;
    private final boolean printLogs;
    private final Map<List<Integer>, Backlog> backlogs = new HashMap<>();
    private @Nullable Mongo mongo;
    private @Nullable SearchServer openSearch;
    private @Nullable Apicurio registry;

    Rig(
            Servers servers,
            Set<Contender> contenders,
            Predicate<Survey.Case> cases,
            int events,
            int runs,
            Payload payload,
            boolean printLogs) {
        this.servers = servers;
        this.contenders = contenders;
        this.cases = cases;
        this.events = events;
        this.runs = runs;
        this.payload = payload;
        this.printLogs = printLogs;
    }

    Outbox newOutbox() {
        return new Outbox(servers.primary(), payload);
    }

    /** Expects so many of the outbox's rows, each with its payload as the value. */
    Arrivals payloads(int count) {
        return Arrivals.ofPayloads(payload, count);
    }

    boolean includes(Contender contender) {
        return contenders.contains(contender);
    }

    boolean includes(Survey.Case each) {
        return cases.test(each);
    }

    /** Started when a survey first needs it, since even an idle one takes CPU under an emulator. */
    Mongo mongo() {
        if (mongo == null) {
            mongo = Mongo.start();
        }
        return mongo;
    }

    SearchServer openSearch() {
        if (openSearch == null) {
            openSearch = SearchServer.openSearchAtFullSpeed();
        }
        return openSearch;
    }

    Apicurio registry() {
        if (registry == null) {
            registry = new Apicurio();
        }
        return registry;
    }

    /** Stops the servers that only a survey needs. */
    void endSurvey() {
        if (openSearch != null) {
            openSearch.close();
            openSearch = null;
        }

        if (mongo != null) {
            mongo.close();
            mongo = null;
        }
    }

    Backlog backlog(int size, int transactionSize) {
        return backlogs.computeIfAbsent(
                List.of(size, transactionSize), key -> new Backlog(this, size, transactionSize));
    }

    /** A clean stop, so that a profiler can write its file. */
    void stop(ChildProcess process) {
        process.requireAlive();
        process.terminate();
        showLog(process);
    }

    void showLog(ChildProcess process) {
        if (printLogs) {
            System.err.print(process.stdout() + process.log());
        }
    }
}
