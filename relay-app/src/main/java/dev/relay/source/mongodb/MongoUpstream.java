package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import dev.relay.config.MongoSource;
import dev.relay.config.Pipeline;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.mongo.MongoServer;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.ChangeReader;
import dev.relay.source.mirror.SourceRows;
import dev.relay.source.mirror.Upstream;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Copies;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Checks and inspects the source of a {@code mongodb} pipeline. It writes nothing there. */
public final class MongoUpstream implements Upstream {

    private final Pipeline pipeline;
    private final Scope scope;
    private final Supplier<MongoServer> server;
    private final Database staging;

    /** The server is asked for at each use, since making its client can fail for as long as DNS does. */
    public MongoUpstream(Pipeline pipeline, Supplier<MongoServer> server, Database staging) {
        this.pipeline = pipeline;
        this.scope = new Scope(((MongoSource) pipeline.source()).collections());
        this.server = server;
        this.staging = staging;
    }

    private <T> T ask(Function<Catalog, T> question) {
        return server.get().call(() -> question.apply(new Catalog(server.get().client(), scope)));
    }

    private Optional<StreamPosition> position() {
        return CaptureWriter.position(staging, pipeline.name()).map(StreamPosition::parse);
    }

    @Override
    public List<Layout> check(String capture, boolean setUp, Findings findings) {
        return ask(catalog -> {
            new MongoPrerequisites(server.get(), catalog).check(findings);
            // Sinks get the collections' names, to refuse one whose place is taken.
            return !findings.problems().isEmpty()
                    ? List.of()
                    : catalog.entries().values().stream()
                            .filter(entry -> entry.uuid() != null)
                            .map(entry -> Layout.ofCollection(entry.name()))
                            .toList();
        });
    }

    @Override
    public String identity() {
        return ask(catalog -> new MongoPrerequisites(server.get(), catalog).identity());
    }

    @Override
    public Beginning begin(String capture) {
        return from(StreamPosition.at(ask(Catalog::now)));
    }

    /** A stream that has met a gap further on would open, and then meet it again. */
    @Override
    public Optional<Beginning> resume(Registration registration) {
        boolean usable = !ChangeStream.TOO_LARGE.equals(registration.gap())
                && !ChangeStream.WENT_BACK.equals(registration.gap())
                && identity().equals(registration.identity().primaryIdentity());
        return position()
                .filter(stored -> usable
                        && ask(catalog -> StreamPosition.at(catalog.now()).covers(stored.through())
                                && gapAt(catalog, stored) == null))
                .map(MongoUpstream::from);
    }

    private static Beginning from(StreamPosition position) {
        return new Beginning(
                position.text(),
                "cluster time " + Instant.ofEpochSecond(position.through() >>> Integer.SIZE) + " #"
                        + position.timestamp().getInc(),
                () -> {});
    }

    @Override
    public String script(String capture, boolean setUp) {
        return "-- " + pipeline.name() + " reads MongoDB, where setup changes nothing.\n";
    }

    @Override
    public ChangeReader open(CaptureWriter captureWriter) {
        return ask(catalog -> new MongoChangeReader(server.get(), scope, staging, captureWriter));
    }

    @Override
    public SourceHealth inspect(Registration registration) {
        if (!identity().equals(registration.identity().primaryIdentity())) {
            throw Failure.needsPerson(
                    server.get() + " is not the " + registration.identity().primaryIdentity()
                            + " that this pipeline was set up on. Correct the source's url or, if the deployment has been"
                            + " replaced, run: relay recover " + pipeline.name());
        }
        Optional<StreamPosition> stored = position();
        if (stored.isEmpty()) {
            return SourceHealth.of(null);
        }
        // A capture that runs meets a gap by itself.
        boolean capturing = CaptureWriter.isTaken(staging, pipeline.name());
        return ask(catalog -> {
            Duration behind = stored.get().behind(catalog.now());
            List<String> problems = RepeatedIds.problems(staging, pipeline.name());
            return new SourceHealth(capturing ? null : gapAt(catalog, stored.get()), problems, null, null, behind);
        });
    }

    private @Nullable String gapAt(Catalog catalog, StreamPosition position) {
        try {
            new ChangeStream(catalog.client(), scope, position, 1).close();
            return Rewind.hasHappened(catalog, position) ? ChangeStream.WENT_BACK : null;
        } catch (MongoException error) {
            return ChangeStream.gap(error).orElseThrow(() -> error);
        }
    }

    @Override
    public boolean isKnown(Registration registration, Map<TableName, Mirrored> known) {
        return CatalogWatch.differing(scope, ask(Catalog::entries), known)
                .findAny()
                .isEmpty();
    }

    @Override
    public Predicate<Registration> present() {
        long now = ask(Catalog::now);
        return registration -> position().filter(stored -> stored.covers(now)).isPresent();
    }

    /** Whether the source has changes, or documents to copy, that have not reached staging. */
    public boolean hasUnstaged() {
        return !staging.query(new Copies(pipeline.name())::pending).isEmpty()
                || position()
                        .filter(stored -> ask(catalog -> OplogBacklog.firstEvent(catalog, stored, catalog.now())
                                .isPresent()))
                        .isPresent();
    }

    @Override
    public SourceRows rows() {
        return new CollectionRows(server.get(), scope);
    }
}
