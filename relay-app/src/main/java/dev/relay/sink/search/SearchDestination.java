package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.JSON;
import static dev.relay.sink.search.SearchClient.segment;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.sink.Destination;
import dev.relay.sink.Replica;
import dev.relay.sink.Sink;
import dev.relay.sink.SinkInstance;
import dev.relay.sink.WatchedSink;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** A search sink of one pipeline. */
final class SearchDestination implements Destination {
    private final SearchSinkConfig config;
    private final EventStream stream;
    private final Database staging;
    private final SearchDocuments documents;

    SearchDestination(SearchSinkConfig config, EventStream stream, Database staging) {
        this.config = config;
        this.stream = stream;
        this.staging = staging;
        this.documents = new SearchDocuments(config, stream);
    }

    private IndexKeeper keeper() {
        return new IndexKeeper(config.records(), config, stream, staging);
    }

    @Override
    public Sink open(long worker, long bufferBytes) {
        IndexKeeper keeper = keeper();
        Supplier<WatchedSink.Growing> opener = () -> new SearchSink(keeper, documents, worker);
        SinkInstance instance = new SearchInstance(keeper.records(), config, stream.origin());
        return stream.isMirror()
                ? new WatchedSink(staging, stream.origin(), config.name(), instance, opener)
                : opener.get();
    }

    @Override
    public void check(List<TableSchema> tables, Findings findings) {
        Map<String, TableSchema> indexes = indexes(tables, findings);
        // Capture must not wait for a sink. The check of the connection reports one that cannot be used at all.
        BestEffort.run(() -> {
            IndexKeeper keeper = keeper();
            keeper.records().name();
            indexes.forEach((index, table) -> {
                try {
                    check(keeper, index, table.table(), findings);
                } catch (Failure failure) {
                    if (failure.kind() == Failure.Kind.UNAVAILABLE) {
                        throw failure;
                    }
                    findings.problem(failure.text());
                }
            });
        });
    }

    private void check(IndexKeeper keeper, String name, TableName table, Findings findings) {
        SearchClient client = keeper.records().client();
        String subject = "the index " + name + " of " + client;
        // No index has this name. Asking for it shows whether the role covers Relay's aliases and rebuilt indexes.
        IndexDescription.find(client, name + "-relay-check");
        IndexClaim claim = keeper.claim(name);
        Optional<SearchRecords.Stored> owner = claim.find();
        owner.flatMap(found -> claim.conflict(found.content(), table)).ifPresent(findings::problem);
        IndexDescription.find(client, name).ifPresent(index -> {
            if (!index.isBlocked()) {
                // No document meets this condition, so the delete only tries the right to write.
                String never = "/_doc/relay-check?if_seq_no=0&if_primary_term=" + Integer.MAX_VALUE;
                client.attempt("DELETE", segment(name) + never, null, "version_conflict_engine_exception"::equals);
            }
            if (owner.isEmpty()
                    && client.call("GET", segment(name) + "/_count", null)
                                    .path("count")
                                    .asLong()
                            > 0) {
                findings.warning(subject + " has documents already. Relay replaces any whose _id it writes"
                        + (stream.isMirror() ? ", and a TRUNCATE of " + table + " deletes them all." : "."));
            }
            if (index.mappings().at("/_routing/required").asBoolean()) {
                findings.problem(subject + " requires a routing, and Relay gives none. Name another index.");
            }
            if (index.settings().path("index.translog.durability").asText().equalsIgnoreCase("async")) {
                findings.warning(subject + " confirms writes before they are on disk, so a crash of its server can lose"
                        + " events. Set its index.translog.durability to request.");
            }
        });
    }

    @Override
    public void claim(List<TableSchema> tables) {
        IndexKeeper keeper = keeper();
        keeper.records().requireName();
        indexes(tables, new Findings())
                .forEach((index, table) ->
                        keeper.extend(keeper.create(index, table), documents.types(table, List.of()), 0));
    }

    /** Those that can exist and that are known before any event, each with its table. */
    private Map<String, TableSchema> indexes(List<TableSchema> tables, Findings findings) {
        TableSchema log = stream.log();
        Map<String, TableSchema> indexes = new LinkedHashMap<>();
        for (TableSchema table : log != null && config.routingColumns().isEmpty() ? List.of(log) : tables) {
            String index = config.index().fill(table);
            Optional<String> flaw = IndexTemplate.flaw(index);
            TableSchema other = flaw.isEmpty() ? indexes.putIfAbsent(index, table) : null;
            flaw.ifPresent(cause -> findings.warning("sink " + config.name() + " takes no row of " + table.table()
                    + ", since no index can have the name \"" + index + "\": " + cause
                    + ". Rename or exclude the table."));
            if (other != null) {
                findings.problem(IndexClaim.shared(index, other.table(), table.table()));
            }
        }
        return indexes;
    }

    @Override
    public String preview(ChangeEvent event) {
        String index = documents.index(event);
        String id = documents.id(event);
        ObjectNode line = JSON.createObjectNode().put("sink", config.name());
        Optional<String> flaw = documents.flaw(event, index, id);
        byte[] source = documents.source(event);
        if (source != null && flaw.isPresent()) {
            return line.put("key", event.parkingKey())
                    .put("dead_letter", flaw.get())
                    .toString();
        }
        line.put("index", index);
        if (event.op() == ChangeEvent.Op.TRUNCATE) {
            line.put("write", "truncate");
        } else if (source != null) {
            line.put("write", "index").put("id", id).putRawValue("document", new RawValue(new String(source, UTF_8)));
        } else if (documents.keepsEvents()) {
            line.put("write", "erase").put("key", event.key());
        } else {
            line.put("write", "delete").put("id", id);
        }
        return line.toString();
    }

    @Override
    public Optional<Replica> replica(List<TableSchema> tables) {
        return stream.isMirror()
                ? Optional.of(new SearchReplica(
                        keeper(), documents, tables.stream().collect(toMap(TableSchema::table, table -> table))))
                : Optional.empty();
    }
}
