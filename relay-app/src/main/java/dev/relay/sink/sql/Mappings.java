package dev.relay.sink.sql;

import dev.relay.documents.Dialect;
import dev.relay.documents.Inventory;
import dev.relay.documents.LiveMapping;
import dev.relay.documents.Namespace;
import dev.relay.event.Origin;
import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a pipeline's mappings from the sink, and holds each against the tables that are really there. */
final class Mappings {
    /**
     * A mapping, and the row that it came from, which is null for a new collection.
     *
     * @param lacking its tables and columns that the server does not have
     */
    record Loaded(LiveMapping mapping, Records.@Nullable Stored stored, List<String> lacking) {}

    private final SqlSession session;
    private final Records records;
    private final Origin origin;
    private final Dialect dialect;

    Mappings(SqlSession session, Origin origin) {
        this.session = session;
        this.records = new Records(session);
        this.origin = origin;
        this.dialect = session.server().dialect();
    }

    /** Throws if the collection's tables are another pipeline's, or not Relay's at all. Changes nothing. */
    Loaded load(Namespace namespace, boolean recordsExist) {
        Optional<Records.Stored> stored = recordsExist ? records.find(namespace) : Optional.empty();
        if (stored.isPresent()) {
            requireOwn(namespace, stored.get().owner());
            return load(stored.get());
        }
        String schema = LiveMapping.schemaName(dialect, namespace);
        Inventory inventory = session.server().inventory(session.handle(), schema, List.of());
        List<String> recorded = recordsExist ? records.tablesIn(schema) : List.of();
        LiveMapping mapping = LiveMapping.start(dialect, namespace, inventory, recorded);
        return new Loaded(mapping, null, mapping.reconcile(inventory, recorded));
    }

    private Loaded load(Records.Stored stored) {
        LiveMapping mapping = LiveMapping.restore(dialect, stored.mapping());
        String schema = mapping.schemaName();
        Inventory inventory = session.server().inventory(session.handle(), schema, mapping.tableNames());
        return new Loaded(mapping, stored, mapping.reconcile(inventory, records.tablesIn(schema)));
    }

    /** What an analyst should know of all the pipeline's tables. */
    List<String> notes() {
        List<String> notes = new ArrayList<>();
        for (Records.Stored stored : records.exist() ? records.of(origin) : List.<Records.Stored>of()) {
            notes.addAll(load(stored).mapping().notes());
        }
        return notes;
    }

    private void requireOwn(Namespace namespace, Origin owner) {
        if (!owner.capture().equals(origin.capture())) {
            throw Failure.needsPerson(session.server() + " already mirrors " + namespace + " for the pipeline "
                    + owner.pipeline() + (owner.pipeline().equals(origin.pipeline()) ? " of another staging" : "")
                    + ". Give this sink another url. If that pipeline is gone, have its tables taken over by"
                    + " running there: UPDATE relay_mirror.collections SET capture = '" + origin.capture()
                    + "', generation = 0 WHERE capture = '" + owner.capture() + "'");
        }
    }
}
