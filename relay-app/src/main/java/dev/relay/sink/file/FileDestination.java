package dev.relay.sink.file;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.Mirrored;
import dev.relay.staging.ScriptCheckpoint;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A file sink of one pipeline. */
record FileDestination(ScriptSinkConfig config, Origin origin, Database staging) implements Destination {
    /** Throws a {@link Failure} unless this process could write the script. Makes nothing. */
    static void checkPath(ScriptSinkConfig config) {
        Path script = config.path().toAbsolutePath();
        ScriptFile.requirePlain(script);
        Path directory = script.getParent();
        while (directory != null && !Files.exists(directory)) {
            directory = directory.getParent();
        }
        if (directory == null
                || !Files.isDirectory(directory)
                || !Files.isWritable(directory)
                || (Files.exists(script) && !Files.isWritable(script))) {
            throw Failure.needsPerson("sink " + config.name() + " cannot write " + script + ". Make " + directory
                    + " a directory that this user may write to and in, or choose another path.");
        }
    }

    private ScriptFormat format(ScriptSinkConfig settings) {
        return settings instanceof FileSinkConfig mongo
                ? new MongoScript(mongo, origin, new CollectionOwners(mongo, this::mirrored))
                : new SqlScript((SqlFileSinkConfig) settings, checkpoint());
    }

    private ScriptCheckpoint checkpoint() {
        return new ScriptCheckpoint(
                staging, origin.pipeline(), config.name(), config.path().toString());
    }

    private List<TableName> mirrored() {
        return Mirrored.tables(staging, origin.pipeline());
    }

    @Override
    public void check(List<TableSchema> tables, Findings findings) {
        if (config instanceof FileSinkConfig mongo) {
            CollectionOwners owners = new CollectionOwners(
                    mongo, () -> tables.stream().map(TableSchema::table).toList());
            tables.forEach(table -> findings.check(() -> owners.refusal(table)));
        }
    }

    @Override
    public Sink open(long worker, long bufferBytes) {
        Path script = config.path().toAbsolutePath();
        ScriptCheckpoint checkpoint = checkpoint();
        return new FileSink(
                origin,
                format(config),
                new Marker(script, origin.capture() + "/" + config.name(), checkpoint),
                new ScriptFile(script, checkpoint, worker));
    }

    /** Without a source transaction round it, which one event does not show. */
    @Override
    public String preview(ChangeEvent event) {
        Rejections rejections = new Rejections();
        List<String> statements = format(config instanceof FileSinkConfig mongo ? mongo.withoutTransactions() : config)
                .statements(List.of(event), rejections);
        ObjectNode line =
                JsonNodeFactory.instance.objectNode().put("sink", config.name()).put("key", event.parkingKey());
        return (rejections.stops(event)
                        ? line.put("dead_letter", rejections.reason(event))
                        : line.put("statement", String.join("", statements).strip()))
                .toString();
    }
}
