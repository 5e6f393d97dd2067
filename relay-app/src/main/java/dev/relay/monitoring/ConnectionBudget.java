package dev.relay.monitoring;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Findings;
import dev.relay.failure.Threads;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Adds up the connections that all running processes may need at once, and compares that with what each server allows.
 *
 * @param stagingLimit the most that one process pools on each staging database
 */
public record ConnectionBudget(
        Config config,
        Function<PostgresUrl, Database> stagings,
        Function<PostgresUrl, Database> primaries,
        int stagingLimit) {

    /** Replication connections have a limit of their own. Any role may see these columns of the others' sessions. */
    private static final String ROOM = """
            select current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
                       - coalesce(current_setting('reserved_connections', true)::int, 0),
                   (select count(*) from pg_stat_activity
                    where datid is not null and usesysid is not null and pid not in (select pid from pg_stat_replication)
                      and application_name <> current_setting('application_name') and application_name not like 'relay intake %'),
                   (select rolconnlimit from pg_roles where rolname = session_user and not rolsuper),
                   quote_ident(session_user)
            """;

    /** A worker reads a batch and deletes the last one at the same time, and each pipeline's capture needs one more. */
    private static final int FOR_A_WORKER = 2;

    /** The heartbeat, and the status page's. */
    private static final int FOR_A_PROCESS = 3;

    private record Room(int total, int others, int forRole, String role) {}

    private record Worker(String process, String pipeline, PostgresUrl staging) {}

    /** A server that cannot be reached is left out, since each of its pipelines reports that. */
    public Findings check() {
        Findings findings = new Findings();
        List<Worker> workers = new ArrayList<>();
        Threads.map(config.stagings(), url -> BestEffort.get(() -> workers(url)))
                .forEach(found -> found.ifPresent(workers::addAll));
        config.pipelines().stream()
                .filter(pipeline -> pipeline.source().primaryUrl().isPresent())
                .collect(groupingBy(pipeline -> url(pipeline).server(), LinkedHashMap::new, toList()))
                .values()
                .forEach(pipelines -> BestEffort.run(() -> checkPrimary(pipelines, workers, findings)));
        workers.stream()
                .collect(groupingBy(worker -> worker.staging().server(), LinkedHashMap::new, toList()))
                .values()
                .forEach(onServer -> BestEffort.run(() -> checkStaging(onServer, findings)));
        return findings;
    }

    private static PostgresUrl url(Pipeline pipeline) {
        return pipeline.source().primaryUrl().orElseThrow();
    }

    private List<Worker> workers(PostgresUrl staging) {
        return stagings.apply(staging)
                .list(
                        "select process, pipeline from relay.workers where relay.is_alive(id)",
                        row -> new Worker(row.getString(1), row.getString(2), staging));
    }

    private void checkPrimary(List<Pipeline> pipelines, List<Worker> workers, Findings findings) {
        List<String> names = pipelines.stream().map(Pipeline::name).toList();
        Stream<Worker> running = workers.stream().filter(worker -> names.contains(worker.pipeline()));
        long processes = Math.max(1, running.map(Worker::process).distinct().count());
        long need = processes * config.maxConnections();
        Database primary = primaries.apply(url(pipelines.get(0)));
        Room room = primary.one(ROOM, Room.class);
        String sum = "%s with max_connections: %d may open %d connections to %s"
                .formatted(processes(processes), config.maxConnections(), need, primary);
        String fix = " Lower max_connections in the file, run fewer processes, or raise ";
        if (need >= room.total()) {
            findings.problem(sum + ", whose max_connections has room for " + room.total()
                    + ". That would leave none for the application." + fix + "the server's.");
        } else if (need + room.others() > room.total()) {
            findings.warning(sum + ", whose max_connections has room for " + room.total() + ", and others use "
                    + room.others() + " now." + fix + "the server's.");
        }
        if (room.forRole() > 0 && need > room.forRole()) {
            findings.warning(sum + ", where the role " + room.role() + " may have " + room.forRole() + "." + fix
                    + "the role's CONNECTION LIMIT.");
        }
    }

    /**
     * For the workers of one server, on each of whose databases a process has connections. Only Relay suffers from a
     * full staging, and it tries again, so this is no more than a warning.
     */
    private void checkStaging(List<Worker> workers, Findings findings) {
        Database staging = stagings.apply(workers.get(0).staging());
        long processes = workers.stream().map(Worker::process).distinct().count();
        long need = 0;
        for (List<Worker> own : workers.stream()
                .collect(groupingBy(worker -> List.of(worker.process(), worker.staging())))
                .values()) {
            long pipelines = own.stream().map(Worker::pipeline).distinct().count();
            need += FOR_A_PROCESS + Math.min(stagingLimit, (long) FOR_A_WORKER * own.size() + pipelines);
        }
        Room room = staging.one(ROOM, Room.class);
        if (need + room.others() > room.total()) {
            findings.warning(("with a backlog, %s may open %d connections to %s, whose max_connections has room for %d,"
                            + " and others use %d now. Raise it there, or run fewer processes.")
                    .formatted(processes(processes), need, staging, room.total(), room.others()));
        }
    }

    private static String processes(long count) {
        return count == 1 ? "1 process" : count + " processes";
    }
}
