package dev.relay.staging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.event.ChangeFormat;
import dev.relay.event.Column;
import dev.relay.event.EventStream;
import dev.relay.event.LogFormat;
import dev.relay.event.Origin;
import dev.relay.event.QueueFormat;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What setup recorded of a pipeline: a row of {@code relay.pipelines}, whose migration explains each field. */
public record Registration(
        String name,
        Definition definition,
        QueueTable queue,
        List<Column> columns,
        List<String> idColumns,
        long revision,
        SourceIdentity identity,
        @Nullable Long deliveredXid,
        long primaryLsn,
        long witness,
        @Nullable String gap) {

    /** What capture was built on. */
    public record SourceIdentity(
            String primaryIdentity,
            String primaryTimeline,
            String stagingIdentity,
            long sourceOid,
            long queueOid,
            @Nullable String membership) {}

    /** The name of the publication, the slot and the subscription. */
    public String capture() {
        return queue.capture();
    }

    /** The queue's name, as SQL writes it. */
    public String queueSql() {
        return queue.table().sql();
    }

    public long sourceOid() {
        return identity.sourceOid();
    }

    public String primaryTimeline() {
        return identity.primaryTimeline();
    }

    Registration on(String primaryTimeline, String stagingIdentity, @Nullable String found) {
        SourceIdentity moved = new SourceIdentity(
                identity.primaryIdentity(),
                primaryTimeline,
                stagingIdentity,
                identity.sourceOid(),
                identity.queueOid(),
                identity.membership());
        return new Registration(
                name, definition, queue, columns, idColumns, revision, moved, deliveredXid, primaryLsn, witness, found);
    }

    public Origin origin() {
        return new Origin(name, capture(), identity.queueOid());
    }

    /** Whether capture was built on the source that has this identity. */
    public boolean isOn(String sourceIdentity) {
        return identity.primaryIdentity().equals(sourceIdentity);
    }

    public boolean isLog() {
        return definition.sourceType().equals("log");
    }

    public QueueFormat queueFormat(Pipeline pipeline, Database staging) {
        return isLog()
                ? logFormat(pipeline)
                : new ChangeFormat(pipeline, origin(), new TableSchemas(staging, name)::get);
    }

    public LogFormat logFormat(Pipeline pipeline) {
        return new LogFormat(pipeline, origin(), columns, idColumns, revision);
    }

    public EventStream stream(Pipeline pipeline, Database staging) {
        return queueFormat(pipeline, staging).stream();
    }

    /** Slot names are shared by a whole cluster, so this one depends on the staging database too. */
    public static String captureName(String pipeline, Server staging) {
        String plain = pipeline.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "_");
        return "relay_" + plain.substring(0, Math.min(plain.length(), 40)) + "_"
                + digest(pipeline + " " + staging.identity());
    }

    /** Eight hex digits that stand for the text in a name or a comment. */
    public static String digest(String text) {
        return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString().substring(0, 8);
    }

    /** Ends with its remedy. */
    public String gapProblem(String cause) {
        return "events may have been missed: " + cause + ". Run: relay recover " + name;
    }

    /** Why rows may have been missed, going by staging's identity and that of the table that has the queue's name. */
    public Optional<String> gapInStaging(Server staging, @Nullable Long queueOid) {
        if (!staging.identityAndTimeline().equals(identity.stagingIdentity())) {
            return Optional.of("staging was restored or moved, or failed over to a standby that may have lagged");
        }
        return Objects.equals(queueOid, identity.queueOid())
                ? Optional.empty()
                : Optional.of("the queue table " + queue.table() + " was dropped, renamed or made again in staging");
    }

    /** Refuses a file that disagrees with setup: its workers could delete rows that a new sink has not seen. */
    public Registration agreeingWith(Pipeline pipeline) {
        List<Definition.Change> changes = definition.changesTo(Definition.of(pipeline));
        if (!changes.isEmpty()) {
            throw Failure.outdatedFile("this configuration file disagrees with what setup recorded, in "
                    + changes.stream().map(Definition.Change::path).collect(joining(", "))
                    + ", so it takes no work. Run relay setup with this file, or use the file that was set up.");
        }
        return this;
    }

    /** Not recorded as a gap, since a slip in one process's file can cause it. It lasts for as long as it is true. */
    public Server requireSamePrimary(Database primary) {
        Server server = Server.of(primary);
        requireSamePrimary(primary, server.identity(), server.standby());
        return server;
    }

    public void requireSamePrimary(Database primary, String found, boolean standby) {
        if (standby) {
            throw Failure.needsPerson(primary + " is a standby. Point the source's url at the primary.");
        }
        if (!isOn(found)) {
            throw Failure.needsPerson(
                    primary + " is not the database that this pipeline was set up on. Correct the source's url or,"
                            + " if the database has been replaced, run: relay recover " + name);
        }
    }

    /** Refuses a file that gives the pipeline's name to another type of source. */
    public Registration withSourceOf(Pipeline pipeline) {
        if (!definition.sourceType().equals(pipeline.source().type())) {
            throw Failure.needsPerson("it was set up with a " + definition.sourceType()
                    + " source. Give the pipeline a new name, or first run: relay teardown " + name);
        }
        return this;
    }
}
