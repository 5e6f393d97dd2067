package dev.relay.source.log;

import dev.relay.config.Pipeline;
import dev.relay.enrich.Enricher;
import dev.relay.event.Event;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.source.CaptureState;
import dev.relay.source.Report;
import dev.relay.source.Source;
import dev.relay.source.slot.AwaitedStandbys;
import dev.relay.source.slot.CatchUp;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Migrations;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The {@code log} source: a native subscription stages the table's INSERTs. */
public final class LogCapture implements Source {
    private final Pipeline pipeline;
    private final Database primary;
    private final Database staging;
    private final Fit fit;
    private final SchemaFollower follower;
    private final Inspector inspector;
    private final AwaitedStandbys standbys;

    public LogCapture(Pipeline pipeline, Database primary, Database staging, Fit fit) {
        this.pipeline = pipeline;
        this.primary = primary;
        this.staging = staging;
        this.fit = fit;
        this.standbys = new AwaitedStandbys(primary);
        this.follower = new SchemaFollower(pipeline, primary, staging.untimed());
        this.inspector = new Inspector(pipeline, primary, staging);
    }

    /** Empty if too much is wrong to go on. */
    private Optional<Survey> survey(Findings findings) {
        Optional<Survey> survey = new Surveyor(pipeline, primary, staging, findings).survey();
        survey.flatMap(found -> findings.attempt(found::shape)).ifPresent(shape -> {
            findings.check(() -> Enricher.checkLog(primary, pipeline, shape.schema(), findings));
            fit.check(shape, List.of(), findings);
        });
        return survey;
    }

    private Survey soundSurvey() {
        Findings findings = new Findings();
        Optional<Survey> survey = survey(findings);
        findings.throwIfAny();
        return survey.orElseThrow();
    }

    @Override
    public boolean check(Findings findings) {
        Optional<Survey> survey = survey(findings);
        survey.ifPresent(found -> findings.check(() -> found.checkRights(primary, staging, findings)));
        survey.ifPresent(found -> findings.check(() -> {
            found.abandonedSlot(primary, staging).ifPresent(slot -> findings.warning(slot.advice()));
            if (findings.problems().isEmpty()) {
                new LogSetup(pipeline, primary, staging).rehearse(found);
            }
        }));
        survey.filter(found -> found.queue().subscribed())
                .ifPresent(found -> findings.check(() ->
                        new StoredLogin(pipeline.log(), staging, found.capture().name()).check(findings)));
        if (survey.filter(found -> found.registration() == null && found.hasUnreadSlot())
                .isPresent()) {
            findings.problem(Slot.unread(pipeline.name()));
        }
        return survey.isPresent();
    }

    @Override
    public Runnable setUp(Findings findings, Report report) {
        Optional<Survey> checked = survey(findings);
        checked.ifPresent(survey -> survey.checkRights(primary, staging, findings));
        findings.throwIfAny();
        Survey survey = checked.orElseThrow();
        new Migrations(staging).migrate();
        LogSetup setup = new LogSetup(pipeline, primary, staging);
        setup.apply(survey);
        survey.changes().forEach(change -> report.result("changed " + change));
        return () -> reportCapture(survey, setup.awaitCapture(), report);
    }

    private void reportCapture(Survey survey, String lsn, Report report) {
        report.result(
                (survey.registration() == null ? "set up" : survey.changes().isEmpty() ? "unchanged" : "updated")
                        + ". Every INSERT into " + pipeline.log().table() + " committed after LSN " + lsn
                        + " is captured.");
        if (survey.registration() == null) {
            report.result("rows that are already there are not. To send them too: relay backfill " + pipeline.name());
        }
    }

    @Override
    public String script(boolean forPrimary, String passwordVariable) {
        return new LogSetup(pipeline, primary, staging).script(soundSurvey(), forPrimary, passwordVariable);
    }

    @Override
    public CaptureState state(Registration registration) {
        return inspector.state(registration);
    }

    @Override
    public Predicate<Registration> present() {
        return new CatchUp(primary)::isStaged;
    }

    @Override
    public Runnable start(Heartbeat heartbeat, Consumer<Optional<Failure>> observer) {
        new CaptureWatch(pipeline, primary, staging, follower).start(heartbeat);
        Supervisor supervisor = new Supervisor(pipeline.name(), primary, staging, heartbeat);
        supervisor.start();
        return supervisor::stop;
    }

    @Override
    public void beforeSending(Registration registration) {
        follower.beforeSending(registration);
    }

    @Override
    public void prepare(Registration registration, List<Event> events) {
        follower.rejectUnknownSpellings(registration, events);
    }

    @Override
    public Optional<Enricher> enricher(Registration registration) {
        return Enricher.ofLog(
                primary,
                pipeline,
                registration.identity().sourceOid(),
                registration.logShape(pipeline).schema());
    }

    @Override
    public void afterLookups(Registration registration) {
        standbys.awaitPresent(registration.capture());
    }

    @Override
    public long backfill(BackfillRequest request, Report report) {
        if (!request.tables().isEmpty()) {
            throw Failure.usage("--table is for mirrors, and " + pipeline.name() + " reads one log. Leave it out.");
        }
        Backfill backfill = new Backfill(pipeline, primary, staging, request);
        long estimate = backfill.estimatedRows();
        try (Report.Progress bar = report.progress()) {
            return backfill.run(
                    request.dryRun(),
                    progress -> bar.show(progress.scanned(), progress.finished() ? progress.scanned() : estimate));
        }
    }

    @Override
    public boolean recover(boolean force, Report report) {
        state(new Registry(staging).get(pipeline.name()));
        Survey survey = soundSurvey();
        LogRecovery recovery = new LogRecovery(pipeline, primary, staging, report);
        if (!force && !survey.hasGap()) {
            return recovery.reconnect(survey);
        }
        recovery.rebuild(survey);
        return true;
    }
}
