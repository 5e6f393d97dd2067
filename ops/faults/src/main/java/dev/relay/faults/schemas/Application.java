package dev.relay.faults.schemas;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.relay.faults.schemas.Finding.Kind;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;

/** Runs steps as the tables' owner, on the twin and then beside Relay, and fails a case if Relay was in the way. */
final class Application implements AutoCloseable {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(2);
    private static final long SAMPLE_MILLIS = 100;
    private static final String SETTINGS = "set role app; set lock_timeout = '20s'";

    /** Only a wait for one of Relay's sessions counts, so a busy machine alone fails nothing. */
    private static final String HELD_UP = """
            select round(extract(epoch from clock_timestamp() - waitstart) * 1000), left(a.query, 200)
            from pg_locks l, pg_stat_activity a
            where l.pid = %s and not granted and waitstart is not null
              and a.pid = any (pg_blocking_pids(l.pid)) and usename like 'relay%%' and datname = current_database()
            """;

    private final Sql primary;
    private final Sql twin;
    private final Sql watcher;
    private final String heldUp;
    private final Findings findings;
    private final ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();

    Application(Site site, Findings findings) {
        this.primary = site.connect(site.name, SETTINGS);
        this.twin = site.connect(site.twin(), SETTINGS);
        this.watcher = site.connect(site.name, "");
        this.heldUp = HELD_UP.formatted(primary.value("select pg_backend_pid()"));
        this.findings = findings;
    }

    /** A step that PostgreSQL refuses on the twin too is a rollback like any other. */
    void run(Case subject, Step step, Oracle oracle) {
        List<String> statements = step.statements();
        long start = System.nanoTime();
        Optional<String> onTwin = run(twin, statements, Optional::empty);
        long middle = System.nanoTime();
        ScheduledFuture<?> sampling =
                sampler.scheduleWithFixedDelay(() -> sample(subject, step), SAMPLE_MILLIS, SAMPLE_MILLIS, MILLISECONDS);
        Optional<String> besideRelay = run(primary, statements, oracle);
        sampling.cancel(false);
        findings.countStep(onTwin.isEmpty(), System.nanoTime() - middle, middle - start);
        oracle.ended(besideRelay.isEmpty() && !statements.contains("rollback"));
        if (onTwin.isEmpty()) {
            findings.count(step.features());
            besideRelay.ifPresent(error -> findings.fail(subject, new Finding(Kind.STATEMENT_REFUSED, error)));
        }
    }

    private static Optional<String> run(Sql session, List<String> statements, Oracle oracle) {
        for (String statement : statements) {
            try {
                oracle.execute(session, statement);
            } catch (SQLException error) {
                session.rows("rollback");
                return Optional.of(error.getMessage() + "\n  in: " + statement);
            }
        }
        return Optional.empty();
    }

    private void sample(Case subject, Step step) {
        for (List<String> wait : watcher.rows(heldUp)) {
            if (Long.parseLong(wait.get(0)) > LONGEST_WAIT.toMillis()) {
                findings.fail(
                        subject,
                        new Finding(
                                Kind.LOCK_WAIT,
                                "%s waited over %d s for a lock, while Relay ran: %s"
                                        .formatted(step.statements(), LONGEST_WAIT.toSeconds(), wait.get(1))));
            }
        }
    }

    @Override
    public void close() {
        sampler.shutdownNow();
        List.of(primary, twin, watcher).forEach(Sql::close);
    }
}
