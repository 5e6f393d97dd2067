package dev.relay.source.log;

import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.source.Report;
import dev.relay.source.SetupPlan;
import dev.relay.source.slot.AbandonedSlot;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a log's capture from the state in which setup found it to what the file says. */
record LogSetup(Pipeline pipeline, Database primary, Database staging, SetupState state) implements SetupPlan {
    static final Duration CATCH_UP_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration START_TIMEOUT = Duration.ofSeconds(20);
    private static final Logger LOG = LoggerFactory.getLogger(LogSetup.class);

    @Override
    public @Nullable Registration registration() {
        return state.registration();
    }

    private Registration current() {
        return new Registry(staging).reread(pipeline.name());
    }

    private SetupSql sql() {
        return new SetupSql(state);
    }

    @Override
    public void checkRights(Findings findings) {
        new LogChecks(pipeline, primary, staging, findings).checkRights(state);
    }

    @Override
    public void diagnose(Findings findings) {
        findings.check(() -> {
            abandonedSlot().ifPresent(slot -> findings.warning(slot.advice()));
            if (findings.problems().isEmpty()) {
                rehearse();
            }
        });
        Registration registered = state.registration();
        if (registered != null && findings.problems().isEmpty()) {
            findings.check(() -> RowRank.advise(
                    primary,
                    registered.sourceOid(),
                    registered.logFormat(pipeline).schema(),
                    findings));
        }
        if (state.queue().subscribed()) {
            findings.check(() -> new StoredLogin(pipeline.log(), staging, state.capture()).check(findings));
        }
    }

    @Override
    public Runnable create(Report report) {
        build();
        // The new pipeline may have inherited the gap of a staging that was lost.
        new LogInspector(pipeline, primary, staging).requireNoGap(current());
        return () -> {
            confirm("set up", report).run();
            report.result("rows that are already there are not. To send them too: relay backfill " + pipeline.name());
        };
    }

    @Override
    public List<String> update(Registration registered, Findings findings) {
        // Once the new definition is recorded the running processes stop, so the primary must not refuse it then.
        rehearse();
        changeStaging(sql().registration(firstXid()));
        publish();
        resubscribe();
        return state.changes().stream().map(Definition.Change::toString).toList();
    }

    /** A subscription takes a second to start, so the wait is left until all pipelines have theirs. */
    @Override
    public Runnable confirm(String outcome, Report report) {
        return () -> {
            awaitStreaming();
            settleColumns();
            report.result(outcome + ". Every INSERT into " + pipeline.log().table() + " committed after LSN "
                    + primary.one("select pg_current_wal_lsn()", String.class) + " is captured.");
        };
    }

    @Override
    public Optional<String> visibleGap(Registration registered) {
        return registered
                .gapInStaging(state.staging(), state.queue().queueOid())
                .or(() -> Gaps.inSubscription(registered, state.queue()))
                .or(() -> Gaps.onPrimary(pipeline.log(), registered, state.primary(), state.source()));
    }

    @Override
    public String script(boolean forPrimary, String passwordVariable) {
        return forPrimary
                ? transaction(sql().publication()) + sql().slot()
                : sql().release() + transaction(stagingSql(firstXid(), passwordVariable));
    }

    private static String transaction(String sql) {
        return sql.isEmpty() ? "" : "begin;\n" + sql + "commit;\n";
    }

    @Override
    public boolean reconnect(Report report) {
        Slot slot = state.source().slot();
        if (slot == null || slot.active()) {
            return false;
        }
        resubscribe();
        awaitStreaming();
        Registration registration = current();
        if (registration.gap() != null) {
            throw Failure.needsPerson(registration.gapProblem(registration.gap()));
        }
        report.result(
                "no gap is reported, but the subscription was not streaming. It now has the file's address, and keeps its slot.");
        return true;
    }

    @Override
    public void prepareRecovery(Registration registered) {
        new LogRecovery(pipeline, primary, staging, state, registered).prepare();
    }

    @Override
    public void recover(Registration registered, List<String> warnings, Report report) {
        new LogRecovery(pipeline, primary, staging, state, registered).rebuild(report);
    }

    /** Gives the subscription the file's address, and enables it. */
    private void resubscribe() {
        staging.execute(sql().release());
        changeStaging(sql().subscription(staging, null));
    }

    /** Makes whichever of the publication, the slot and the subscription is missing, and records the pipeline. */
    void build() {
        Slot slot = state.source().slot();
        if (slot != null && (!state.source().published() || slot.lost())) {
            // A slot cannot decode anything from before its publication.
            Slot.drop(primary, state.capture());
            new LogSetup(pipeline, primary, staging, state.withoutCapture()).build();
            return;
        }
        try {
            publish();
            long firstXid = firstXid();
            if (slot == null) {
                LOG.info(
                        "{}: creating the slot, which waits for transactions that are writing on the primary now",
                        pipeline.name());
                primary.retryOnContention(() -> {
                    primary.execute(sql().slot());
                    return true;
                });
            }
            changeStaging(stagingSql(firstXid, null));
        } catch (Failure failure) {
            // A slot that nothing reads would fill the primary's disk.
            if (slot == null && !isSubscribed()) {
                Slot.drop(primary, state.capture());
            }
            throw failure;
        }
    }

    private String stagingSql(long firstXid, @Nullable String passwordVariable) {
        Optional<AbandonedSlot> abandoned = state.registration() == null ? abandonedSlot() : Optional.empty();
        return sql().registration(firstXid)
                + abandoned.map(slot -> slot.gapSql(pipeline.name())).orElse("")
                + sql().subscription(staging, passwordVariable);
    }

    Optional<AbandonedSlot> abandonedSlot() {
        return AbandonedSlot.find(
                primary, staging, state.capture(), List.of(state.table().oid()));
    }

    /** False if staging cannot say. Should it have the subscription after all, the lost slot is reported as a gap. */
    private boolean isSubscribed() {
        return BestEffort.get(() -> StagingSide.of(staging, state.queueTable()))
                .filter(StagingSide::subscribed)
                .isPresent();
    }

    private long firstXid() {
        Slot slot = state.source().slot();
        return slot != null
                ? slot.catalogXmin()
                : primary.one("select pg_snapshot_xmin(pg_current_snapshot())::xid::text::int8", long.class);
    }

    /** Throws if the primary would refuse the publication, and changes nothing. Only the primary knows which filters it takes. */
    void rehearse() {
        if (state.needsPublishing()) {
            publish("savepoint rehearsal;\n" + sql().publication() + "rollback to rehearsal");
        }
    }

    void publish() {
        publish(sql().publication());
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
        LogInspector inspector = new LogInspector(pipeline, primary, staging);
        Registration registration = current();
        boolean streaming = Waits.until(START_TIMEOUT, () -> {
            Slot slot = inspector.inspect(registration).slot();
            return slot != null && slot.active();
        });
        if (!streaming) {
            inspector.state(registration).problems().forEach(problem -> LOG.warn("{}: {}", pipeline.name(), problem));
        }
    }

    /** Follows the table's columns as a running process would, so that setup need not wait for one. */
    void settleColumns() {
        SchemaFollower follower = new SchemaFollower(pipeline, primary, staging);
        BestEffort.run(() -> follower.check(current()));
        follower.settle(current(), CATCH_UP_TIMEOUT);
    }
}
