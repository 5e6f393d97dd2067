package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import dev.relay.config.NamePattern;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.mongo.MongoFailures;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.ChangeReader;
import dev.relay.source.mirror.Mirror;
import dev.relay.source.mirror.SourceRows;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The {@code mongodb} source. It writes nothing to MongoDB. */
public final class MongoMirror extends Mirror {

    private final Deployment deployment;
    private final Scope scope;

    public MongoMirror(Deployment deployment, SinkCheck sinkCheck) {
        super(deployment.pipeline(), deployment, deployment.staging(), sinkCheck, "collection");
        this.deployment = deployment;
        this.scope = deployment.scope();
    }

    @Override
    protected List<TableSchema> checkTables(String capture, boolean setUp, Findings findings) {
        deployment.identity();
        Collection<CollectionCatalog.Entry> entries = deployment.ask(this::listAndWatch);
        entries.forEach(entry -> Optional.ofNullable(entry.whyLeftOut()).ifPresent(findings::warning));
        for (NamePattern pattern : scope.selection().include()) {
            if (entries.stream().map(CollectionCatalog.Entry::name).noneMatch(pattern::matches)) {
                findings.warning("include " + pattern.text()
                        + " takes no collection yet. Check its spelling, in which case counts.");
            }
        }
        // Sinks get the collections' names, to refuse one whose place is taken.
        return entries.stream()
                .filter(entry -> entry.uuid() != null && findings.problems().isEmpty())
                .map(entry -> TableSchema.ofCollection(entry.name()))
                .toList();
    }

    /** Tries out both of the rights that capture needs. */
    private Collection<CollectionCatalog.Entry> listAndWatch(CollectionCatalog catalog) {
        try {
            Collection<CollectionCatalog.Entry> entries = catalog.entries().values();
            new ChangeStream(catalog.client(), scope, StreamPosition.at(catalog.now()), 1).close();
            return entries;
        } catch (MongoException error) {
            throw MongoFailures.deniesAccess(error) ? refusal() : error;
        }
    }

    private Failure refusal() {
        Optional<String> database = scope.database();
        return Failure.needsPerson(deployment.mongo().get() + " refuses to list or watch "
                + database.map(name -> "the database " + name).orElse("all databases")
                + ". Put a user in its url, and run: db.grantRolesToUser(USER, [{role: "
                + database.map(name -> "\"read\", db: \"" + name + "\"}])")
                        .orElse(
                                "\"readAnyDatabase\", db: \"admin\"}]). If include names one database, read on that will do")
                + ".");
    }

    @Override
    protected StreamStart createCapture(String capture) {
        return from(StreamPosition.at(deployment.ask(CollectionCatalog::now)));
    }

    /** A stream that has met a gap further on would open, and then meet it again. */
    @Override
    protected Optional<StreamStart> resumeCapture(Registration registration) {
        boolean usable = !ChangeStream.TOO_LARGE.equals(registration.gap())
                && !ChangeStream.WENT_BACK.equals(registration.gap())
                && registration.isOn(deployment.identity());
        return deployment
                .storedPosition()
                .filter(stored -> usable
                        && deployment.ask(
                                catalog -> StreamPosition.at(catalog.now()).covers(stored.through())
                                        && gapAt(catalog, stored) == null))
                .map(MongoMirror::from);
    }

    private static StreamStart from(StreamPosition position) {
        return new StreamStart(
                position.text(),
                "cluster time " + Instant.ofEpochSecond(position.through() >>> Integer.SIZE) + " #"
                        + position.timestamp().getInc(),
                () -> {});
    }

    @Override
    protected String sourceScript(String capture) {
        return "-- " + pipeline.name() + " reads MongoDB, where setup changes nothing.\n";
    }

    @Override
    protected ChangeReader open(CaptureWriter captureWriter) {
        return deployment.ask(
                catalog -> new MongoChangeReader(deployment.mongo().get(), scope, staging, captureWriter));
    }

    @Override
    protected SourceHealth inspect(Registration registration) {
        if (!registration.isOn(deployment.identity())) {
            throw Failure.needsPerson(deployment.mongo().get() + " is not the "
                    + registration.identity().primaryIdentity()
                    + " that this pipeline was set up on. Correct the source's url or, if the deployment has been"
                    + " replaced, run: relay recover " + pipeline.name());
        }
        Optional<StreamPosition> stored = deployment.storedPosition();
        if (stored.isEmpty()) {
            return SourceHealth.of(null);
        }
        // A capture that runs meets a gap by itself.
        boolean capturing = CaptureWriter.isTaken(staging, pipeline.name());
        return deployment.ask(catalog -> {
            Duration behind = stored.get().behind(catalog.now());
            List<String> problems = RepeatedIds.problems(staging, pipeline.name());
            return new SourceHealth(capturing ? null : gapAt(catalog, stored.get()), problems, null, null, behind);
        });
    }

    private @Nullable String gapAt(CollectionCatalog catalog, StreamPosition position) {
        try {
            new ChangeStream(catalog.client(), scope, position, 1).close();
            return Rewind.hasHappened(catalog, position) ? ChangeStream.WENT_BACK : null;
        } catch (MongoException error) {
            return ChangeStream.gap(error).orElseThrow(() -> error);
        }
    }

    @Override
    protected boolean isKnown(Registration registration, Map<TableName, Mirrored> known) {
        return CatalogWatch.differing(scope, deployment.ask(CollectionCatalog::entries), known)
                .findAny()
                .isEmpty();
    }

    @Override
    public Optional<TableSchema> lastSchema(TableName collection) {
        return Optional.of(TableSchema.ofCollection(collection));
    }

    @Override
    public SourceRows rows() {
        return new CollectionRows(deployment.mongo().get(), scope);
    }
}
