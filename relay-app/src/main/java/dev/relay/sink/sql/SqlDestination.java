package dev.relay.sink.sql;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.relay.documents.Dialect;
import dev.relay.documents.LiveMapping;
import dev.relay.documents.Namespace;
import dev.relay.encoding.DocumentRows;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.event.EventStream;
import dev.relay.event.Origin;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Replica;
import dev.relay.sink.RestoreWatch;
import dev.relay.sink.Sink;
import dev.relay.sink.SinkInstance;
import dev.relay.sink.WatchedSink;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** An {@code sql} sink of one pipeline. */
final class SqlDestination implements Destination {
    private static final int MAX_NOTES = 100;

    private final SqlSinkConfig config;
    private final EventStream stream;
    private final Origin origin;
    private final Database staging;

    SqlDestination(SqlSinkConfig config, EventStream stream, Database staging) {
        this.staging = staging;
        this.config = config;
        this.stream = stream;
        this.origin = stream.origin();
    }

    private static void check(SqlSession session, List<Namespace> collections) {
        Dialect dialect = session.server().dialect();
        session.check(Stream.concat(
                Stream.of(LiveMapping.OWN_SCHEMA),
                collections.stream().map(namespace -> LiveMapping.schemaName(dialect, namespace))));
    }

    SqlSession connect() {
        return config.connect();
    }

    @Override
    public Sink open(long worker, long bufferBytes) {
        SqlSession session = connect();
        try {
            SinkInstance store = new SqlInstance(session, origin, config.name());
            check(session, List.of());
            Supplier<WatchedSink.Growing> opener = () -> enlist(session, worker, repairs());
            return stream.isMirror() ? new WatchedSink(staging, origin, config.name(), store, opener) : opener.get();
        } catch (RuntimeException failed) {
            session.close();
            throw failed;
        }
    }

    private Consumer<TableName> repairs() {
        return RestoreWatch.repairs(staging, origin.pipeline(), config.name());
    }

    private TypedTables typedTables() {
        return new TypedTables(config, stream);
    }

    SqlSink enlist(SqlSession session, long worker, Consumer<TableName> repair) {
        return session.call(() -> new SqlSink(session, config, stream, worker, repair));
    }

    /** A document's rows depend on the mapping at the time of writing, so this shows the document. */
    @Override
    public String preview(ChangeEvent change) {
        if (!change.schema().isCollection()) {
            return typedTables().preview(change);
        }
        ObjectNode line = JsonNodeFactory.instance
                .objectNode()
                .put("sink", config.name())
                .put(
                        "collection",
                        change.table().schema() + "." + change.table().name());
        return (switch (change.op()) {
                    case TRUNCATE -> line.put("empty", true);
                    case DELETE -> line.putRawValue("delete", new RawValue(change.key()));
                    default ->
                        line.putRawValue(
                                change.op() == ChangeEvent.Op.INDEXES ? "follow" : "replace",
                                new RawValue(Documents.json(Documents.document(change))));
                })
                .toString();
    }

    @Override
    public void check(List<TableSchema> tables, Findings findings) {
        List<Namespace> collections = tables.stream()
                .filter(TableSchema::isCollection)
                .map(layout -> DocumentRows.namespace(layout.table()))
                .toList();
        try (SqlSession session = connect()) {
            check(session, collections);
            boolean recorded = session.call(new Records(session)::exist);
            Mappings mappings = new Mappings(session, origin);
            for (Namespace collection : collections) {
                try {
                    session.call(() -> mappings.load(collection, recorded));
                } catch (Failure failure) {
                    note(failure, findings);
                }
            }
            typedTables().check(session, tables, findings);
        } catch (Failure failure) {
            note(failure, findings);
        }
    }

    private static void note(Failure failure, Findings findings) {
        if (failure.kind() != Failure.Kind.UNAVAILABLE) {
            findings.problem(failure.text());
        }
    }

    @Override
    public void claim(List<TableSchema> tables) {
        typedTables().create(tables, repairs());
    }

    @Override
    public Optional<Replica> replica(List<TableSchema> tables) {
        SqlSession session = connect();
        return Optional.of(
                tables.stream().allMatch(TableSchema::isCollection)
                        ? new SqlReplica(session, origin)
                        : new TableReplica(session, new TableKeeper(session, config, stream), tables));
    }

    @Override
    public List<String> notes() {
        try (SqlSession session = connect()) {
            List<String> notes = new ArrayList<>(session.call(new Mappings(session, origin)::notes));
            notes.addAll(session.call(() -> typedTables().notes(session)));
            return notes.size() <= MAX_NOTES
                    ? notes
                    : Stream.concat(
                                    notes.stream().limit(MAX_NOTES),
                                    Stream.of(
                                            (notes.size() - MAX_NOTES)
                                                    + " more notes are left out. The schema relay_mirror records every column."))
                            .toList();
        }
    }
}
