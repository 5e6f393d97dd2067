package dev.relay.source.log;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.source.CaptureState;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.sql.SQLException;
import java.time.Duration;
import org.postgresql.util.PSQLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Builds and changes one pipeline's capture. The caller holds the setup lock. */
final class LogSetup {
    private static final Logger LOG = LoggerFactory.getLogger(LogSetup.class);
    private static final Duration START_PATIENCE = Duration.ofSeconds(20);
    static final Duration CATCH_UP_PATIENCE = Duration.ofSeconds(10);

    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;

    LogSetup(Pipeline pipeline, Database primary, Database staging) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
    }

    /** Makes both servers match the file. */
    void apply(Survey survey) {
        SetupPlan plan = new SetupPlan(survey);
        Registration registered = survey.registration();
        if (registered == null) {
            create(survey);
            requireNoGap(new Registry(staging).reread(pipeline.name()));
        } else {
            requireNoGap(registered);
            // Once the new definition is recorded the running processes stop, so the primary must not refuse it then.
            rehearse(survey);
            changeStaging(plan.registration(firstXid(survey)));
            publish(plan.publication());
            reconnect(survey);
        }
    }

    /** Gives the subscription the file's address, and enables it. */
    void reconnect(Survey survey) {
        SetupPlan plan = new SetupPlan(survey);
        staging.execute(plan.release());
        changeStaging(plan.subscription(staging, null));
    }

    /** After {@link #apply}: returns an LSN after which every commit is captured. */
    String awaitCapture() {
        awaitStreaming();
        settleColumns();
        return primary.jdbc(connection -> Sql.value(connection, "select pg_current_wal_lsn()"));
    }

    /** Does now what a running process would, so that it need not wait for one. */
    void settleColumns() {
        Registry registry = new Registry(staging);
        SchemaFollower follower = new SchemaFollower(pipeline, primary, staging);
        new Findings().check(() -> follower.check(registry.reread(pipeline.name())));
        follower.settle(registry.reread(pipeline.name()), CATCH_UP_PATIENCE);
    }

    private void requireNoGap(Registration registered) {
        registered.requireSamePrimary(primary, Server.of(primary));
        CaptureState state = new Inspector(pipeline, primary, staging).state(registered);
        if (new Registry(staging).reread(pipeline.name()).gap() != null) {
            throw Failure.needsPerson(requireNonNull(state.halted()));
        }
    }

    void create(Survey survey) {
        if (survey.source().slot() != null
                && (!survey.source().published() || survey.source().slot().lost())) {
            // A slot cannot decode anything from before its publication.
            Slot.drop(primary, survey.capture().name());
            create(survey.withoutCapture());
            return;
        }
        SetupPlan plan = new SetupPlan(survey);
        try {
            publish(plan.publication());
            long firstXid = firstXid(survey);
            if (!plan.slot().isEmpty()) {
                LOG.info(
                        "{}: creating the slot, which waits for transactions that are writing on the primary now",
                        pipeline.name());
                primary.patiently(() -> {
                    primary.execute(plan.slot());
                    return true;
                });
            }
            changeStaging(plan.registration(firstXid) + inheritedGap(survey) + plan.subscription(staging, null));
        } catch (Failure failure) {
            // A slot that nothing reads would fill the primary's disk.
            if (survey.source().slot() == null && !isSubscribed(survey)) {
                Slot.drop(primary, survey.capture().name());
            }
            throw failure;
        }
    }

    private String inheritedGap(Survey survey) {
        return survey.registration() != null
                ? ""
                : survey.abandonedSlot(primary, staging)
                        .map(slot -> slot.gapSql(pipeline.name()))
                        .orElse("");
    }

    /** False if staging cannot say. Should it have the subscription after all, the lost slot is reported as a gap. */
    private boolean isSubscribed(Survey survey) {
        return new Findings()
                .attempt(() -> StagingSide.of(
                                staging, survey.capture(), pipeline.log().table())
                        .subscribed())
                .orElse(false);
    }

    private long firstXid(Survey survey) {
        Slot slot = survey.source().slot();
        return slot != null
                ? slot.catalogXmin()
                : Long.parseLong(primary.jdbc(
                        connection -> Sql.value(connection, "select pg_snapshot_xmin(pg_current_snapshot())::xid")));
    }

    /** Throws if the primary would refuse the publication, and changes nothing. Only it knows which filters it takes. */
    void rehearse(Survey survey) {
        if (survey.needsPublishing()) {
            publish("savepoint rehearsal;\n" + new SetupPlan(survey).publication() + "rollback to rehearsal");
        }
    }

    void publish(Survey survey) {
        publish(new SetupPlan(survey).publication());
    }

    private void publish(String sql) {
        primary.transaction(handle -> {
            try {
                Sql.execute(handle.getConnection(), sql);
            } catch (SQLException error) {
                if ("55P03".equals(error.getSQLState())) {
                    throw Failure.unavailable(
                            pipeline.log().table() + " is locked on " + primary
                                    + ", as by a schema change or a vacuum, and setup does not queue behind that. Run it again later.");
                }
                throw SqlFailures.mistakeIn(
                        "publishing " + pipeline.log().table(),
                        error,
                        "The source's where may use only columns, constants, and built-in immutable functions on built-in types.");
            }
        });
    }

    private void changeStaging(String sql) {
        staging.transaction(handle -> {
            try {
                Sql.execute(handle.getConnection(), sql);
            } catch (PSQLException error) {
                if (error.getServerErrorMessage() == null || !"08006".equals(error.getSQLState())) {
                    throw error;
                }
                throw Failure.needsPerson(
                        "staging's server cannot replicate from "
                                + pipeline.log().subscriptionUrl() + ": "
                                + SqlFailures.serverMessage(error)
                                        .replaceAll("\\s+", " ")
                                        .strip()
                                + ". Set the source's subscription_url to the primary as that server reaches it, with a role that has REPLICATION.");
            }
        });
    }

    /** The inspection also records the table's entry in the publication. */
    void awaitStreaming() {
        Inspector inspector = new Inspector(pipeline, primary, staging);
        Registration registration = new Registry(staging).reread(pipeline.name());
        boolean streaming = Waits.until(START_PATIENCE, () -> {
            Slot slot = inspector.inspect(registration).slot();
            return slot != null && slot.active();
        });
        if (!streaming) {
            inspector.state(registration).problems().forEach(problem -> LOG.warn("{}: {}", pipeline.name(), problem));
        }
    }

    /** For a DBA. The variable is psql's name for the primary's password. */
    String script(Survey survey, boolean forPrimary, String passwordVariable) {
        SetupPlan plan = new SetupPlan(survey);
        survey.gap().ifPresent(gap -> {
            throw Failure.needsPerson(requireNonNull(survey.registration()).gapProblem(gap));
        });
        return forPrimary
                ? transaction(plan.publication()) + plan.slot()
                : plan.release()
                        + transaction(plan.registration(firstXid(survey))
                                + inheritedGap(survey)
                                + plan.subscription(staging, passwordVariable));
    }

    private static String transaction(String sql) {
        return sql.isEmpty() ? "" : "begin;\n" + sql + "commit;\n";
    }
}
