package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.enrich.Enricher;
import dev.relay.event.ChangeShape;
import dev.relay.event.Layout;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.TableName;
import dev.relay.source.CaptureState;
import dev.relay.source.Report;
import dev.relay.source.Source;
import dev.relay.source.mirror.MirrorBuilder.Survey;
import dev.relay.staging.Copies;
import dev.relay.staging.Heartbeat;
import dev.relay.staging.Layouts;
import dev.relay.staging.Migrations;
import dev.relay.staging.Mirrored;
import dev.relay.staging.ProblemReporter;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import dev.relay.staging.Stores;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The {@code tables} and {@code mongodb} sources, but for what their {@link Upstream} does. */
public final class Mirror implements Source {
    private final Pipeline pipeline;
    private final Database staging;
    private final Upstream upstream;
    private final Fit fit;
    private final Function<SinkConfig, Optional<String>> storeOf;
    private final Registry registry;
    private final Copies copies;
    private volatile @Nullable Capturer capturer;

    public Mirror(
            Pipeline pipeline,
            Database staging,
            Upstream upstream,
            Fit fit,
            Function<SinkConfig, Optional<String>> storeOf) {
        this.storeOf = storeOf;
        this.pipeline = pipeline;
        this.staging = staging;
        this.upstream = upstream;
        this.fit = fit;
        this.registry = new Registry(staging);
        this.copies = new Copies(pipeline.name());
    }

    public Upstream upstream() {
        return upstream;
    }

    private Optional<Survey> survey(boolean rebuilding, Findings findings) {
        Optional<Server> server = findings.attempt(() -> new Migrations(staging).usableServer());
        if (server.isEmpty()) {
            findings.attempt(upstream::identity);
        }
        return server.flatMap(found -> findings.attempt(() -> {
            Registration registered = registry.find(pipeline.name())
                    .map(known -> known.withSourceOf(pipeline))
                    .orElse(null);
            Origin origin = registered == null
                    ? new Origin(pipeline.name(), Registration.captureName(pipeline.name(), found), 0)
                    : registered.origin();
            List<Layout> tables = upstream.check(origin.capture(), registered != null && !rebuilding, findings);
            fit.check(new ChangeShape(pipeline, origin, new Layouts(staging, pipeline.name())::get), tables, findings);
            return new Survey(found, new MirrorPlan(pipeline, origin.capture()), tables, registered);
        }));
    }

    private Survey soundSurvey(boolean rebuilding, Findings findings) {
        Optional<Survey> survey = survey(rebuilding, findings);
        findings.throwIfAny();
        return survey.orElseThrow();
    }

    @Override
    public boolean check(Findings findings) {
        Optional<Survey> survey = survey(false, findings);
        survey.filter(found -> found.registration() == null)
                .flatMap(found -> upstream.leftovers(found.plan().capture()))
                .ifPresent(findings::problem);
        return survey.isPresent();
    }

    @Override
    public Runnable setUp(Findings findings, Report report) {
        Survey survey = soundSurvey(false, findings);
        new Migrations(staging).migrate();
        Registration registered = survey.registration();
        if (registered == null) {
            new MirrorBuilder(pipeline, staging, upstream, report).build(survey);
        } else {
            change(registered, report);
        }
        return () -> {};
    }

    private void change(Registration registered, Report report) {
        Optional.ofNullable(state(registered).halted()).ifPresent(problem -> {
            throw Failure.needsPerson(problem);
        });
        MirrorUpdate update = update(registered, storeOf);
        List<String> changes = update.changes();
        // Copies that finished while no one watched are not this setup's progress.
        staging.query(handle -> copies.forget(
                handle,
                copies.all(handle).stream()
                        .filter(copy -> !copy.request().isAskedByPerson())
                        .map(Copies.Copy::id)
                        .toList()));
        staging.execute(update.sql(known().values()));
        upstream.update(registered);
        changes.forEach(change -> report.result("changed " + change));
        MirrorBuilder builder = new MirrorBuilder(pipeline, staging, upstream, report);
        builder.awaitFirstCopies();
        report.result((changes.isEmpty() ? "unchanged. " : "updated. ") + builder.mirrored() + " mirrored.");
    }

    private MirrorUpdate update(Registration registered, Function<SinkConfig, Optional<String>> stores) {
        return new MirrorUpdate(pipeline, registered, new Stores(staging, pipeline.name()), stores);
    }

    private Map<TableName, Mirrored> known() {
        return staging.query(handle -> Mirrored.all(handle, pipeline.name()));
    }

    @Override
    public String script(boolean forPrimary, String passwordVariable) {
        Findings findings = new Findings();
        Optional<Survey> found = survey(false, findings);
        // The DBA has the rights that Relay's role may lack.
        findings.throwIfAnyButMissingRights();
        Survey survey = found.orElseThrow();
        Registration registered = survey.registration();
        // A script that made a lost slot anew would hide what was missed.
        String gap = registered == null
                ? null
                : registered.gap() != null
                        ? registered.gap()
                        : upstream.inspect(registered).gap();
        if (registered != null && gap != null) {
            throw Failure.needsPerson(registered.gapProblem(gap));
        }
        if (forPrimary) {
            return upstream.script(survey.plan().capture(), registered != null);
        }
        // Asking a sink for its store may write there, so a script leaves sinks that have moved to relay setup.
        return "begin;\n"
                + (registered == null
                        ? survey.plan().build(survey.staging(), upstream, null)
                        : update(registered, sink -> Optional.empty()).sql(known().values()))
                + "commit;\n";
    }

    @Override
    public CaptureState state(Registration registration) {
        return new MirrorInspector(staging, upstream).state(registration);
    }

    @Override
    public Predicate<Registration> present() {
        Predicate<Registration> streamed = upstream.present();
        return registration -> streamed.test(registration)
                // Asking reads the source's whole catalog, so it waits for the copies. It may find that more were
                // requested.
                && hasNoCopyPending()
                && upstream.isKnown(registration, known())
                && hasNoCopyPending();
    }

    private boolean hasNoCopyPending() {
        return staging.query(handle -> copies.next(handle, 0)).isEmpty();
    }

    @Override
    public Runnable start(Heartbeat heartbeat, Consumer<Optional<Failure>> observer) {
        Capturer started = new Capturer(
                        pipeline,
                        staging,
                        heartbeat,
                        upstream,
                        new ProblemReporter(staging, heartbeat, pipeline.name()).andThen(observer))
                .started();
        capturer = started;
        return started::close;
    }

    /** Whether this process is the one that captures now. */
    public boolean isCapturing() {
        Capturer own = capturer;
        return own != null && own.isCapturing();
    }

    @Override
    public Optional<Enricher> enricher(Registration registration) {
        return upstream.enricher();
    }

    @Override
    public void afterLookups(Registration registration) {
        upstream.afterLookups(registration);
    }

    @Override
    public long backfill(BackfillRequest request, Report report) {
        return resnapshot().backfill(request, report);
    }

    public Resnapshot resnapshot() {
        return new Resnapshot(pipeline, staging, upstream);
    }

    @Override
    public boolean recover(boolean force, Report report) {
        state(registry.get(pipeline.name()));
        Registration registered = registry.reread(pipeline.name());
        if (!force
                && registered.gap() == null
                && registered.identity().primaryIdentity().equals(upstream.identity())) {
            return false;
        }
        Findings findings = new Findings();
        Survey survey = soundSurvey(true, findings);
        new MirrorBuilder(pipeline, staging, upstream, report).recover(survey, registered, findings.warnings());
        return true;
    }
}
