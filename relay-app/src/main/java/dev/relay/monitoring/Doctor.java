package dev.relay.monitoring;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.event.QueueFormat;
import dev.relay.event.TableSchema;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Findings;
import dev.relay.failure.Stage;
import dev.relay.postgres.Database;
import dev.relay.sink.Connector;
import dev.relay.sink.Destination;
import dev.relay.source.CaptureState;
import dev.relay.source.Source;
import dev.relay.staging.Backlog;
import dev.relay.staging.EventSelect;
import dev.relay.staging.Migrations;
import dev.relay.staging.Pauses;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Checks one pipeline's configuration against the servers that it names. It changes none of their data.
 *
 * @param primaryIdentity reads the source's {@link dev.relay.postgres.Server#RUNNING_IDENTITY}; empty unless it is PostgreSQL
 */
public record Doctor(Pipeline pipeline, Database staging, Supplier<Optional<String>> primaryIdentity)
        implements Source.SinkCheck {
    @Override
    public void check(QueueFormat format, List<TableSchema> tables, Findings findings) {
        for (SinkConfig sink : pipeline.sinks()) {
            new EventSelect(staging, pipeline, sink, format).check(findings);
            if (isTheSource(sink)) {
                findings.problem("the sink " + sink.name() + " " + Connector.IS_THE_SOURCE);
            } else {
                findings.check(
                        () -> Destination.of(sink, format.stream(), staging).check(tables, findings));
            }
        }
    }

    /** A sink that is down is not refused here. Workers look again. */
    private boolean isTheSource(SinkConfig sink) {
        return BestEffort.find(() -> Connector.of(sink)
                        .postgresIdentity()
                        .filter(own -> primaryIdentity.get().equals(Optional.of(own))))
                .isPresent();
    }

    /** Whether each sink can be reached and written to. */
    public void checkSinks(Findings findings) {
        pipeline.sinks().forEach(sink -> findings.check(Connector.of(sink)::check));
    }

    public Findings checkAll(Source source) {
        Findings findings = new Findings();
        if (source.check(findings)) {
            findings.check(() -> new Registry(staging)
                    .find(pipeline.name())
                    .ifPresentOrElse(
                            registration -> {
                                new Migrations(staging).requireCurrent();
                                findings.check(() -> registration.agreeingWith(pipeline));
                                checkWorkersRights(registration, findings);
                                checkProgress(registration, source, findings);
                            },
                            () -> findings.warning("it is not set up yet. Run relay setup.")));
        }
        checkSinks(findings);
        return findings;
    }

    /** Doctor often runs just before relay run, so what only lacks a process is a warning. */
    private void checkProgress(Registration registration, Source source, Findings findings) {
        CaptureState capture = source.state(registration);
        capture.problems().forEach(findings::problem);
        LiveWorkers live = LiveWorkers.of(staging, pipeline.name());
        live.reported().forEach((problem, stage) -> {
            if (stage.equals(Stage.SOURCE) || stage.equals(Stage.STAGING)) {
                findings.problem(problem);
            }
        });
        Findings unattended = new Findings();
        Findings attended = new Findings();
        DelayCheck delays =
                new DelayCheck(pipeline, live, stage -> stage.equals(Stage.WORKERS) ? unattended : attended);
        Optional.ofNullable(Backlog.of(staging, pipeline.name(), null).oldestAge())
                .ifPresent(age -> delays.inStaging(age, new Pauses(staging, registration).paused()));
        delays.atSource(registration, capture, source);
        attended.problems().forEach(findings::problem);
        attended.warnings().forEach(findings::warning);
        unattended.problems().forEach(findings::warning);
    }

    private void checkWorkersRights(Registration registration, Findings findings) {
        staging.list("""
                        select 'GRANT ' || string_agg(privilege, ', ') || ' ON ' || c.oid::regclass || ' TO ' || quote_ident(current_user)
                        from pg_class c, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) privilege
                        where (c.oid = ?::oid or c.relnamespace = 'relay'::regnamespace and c.relkind = 'r' and c.relname <> 'format')
                          and not has_table_privilege(c.oid, privilege)
                        group by c.oid
                        """, String.class, registration.identity().queueOid())
                .forEach(grant -> findings.problem("workers lack a right on " + staging + ". Run there: " + grant));
    }
}
