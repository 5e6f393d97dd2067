package dev.relay.sink.search;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import java.util.Map;
import java.util.Optional;

/** One index, as one worker writes to it. One thread. */
final class OpenIndex {
    private final IndexKeeper keeper;
    private final WriteAliases aliases;
    private final String name;
    private final IndexRebuild rebuild;
    private IndexDescription description;
    private String alias;

    OpenIndex(IndexKeeper keeper, WriteAliases aliases, String name, TableSchema table) {
        this.keeper = keeper;
        this.aliases = aliases;
        this.name = name;
        this.rebuild = new IndexRebuild(keeper, aliases, name, table.table());
        IndexDescription found = keeper.create(name, table);
        this.description =
                rebuild.resume(found) ? IndexDescription.get(keeper.records().client(), name) : found;
        this.alias = aliases.add(name, description.concrete());
        rebuild.discardRivals(description);
    }

    /** What every write must name. */
    String alias() {
        return alias;
    }

    JsonNode mappings() {
        return description.mappings();
    }

    IndexReader reader() {
        return new IndexReader(keeper.records().client(), alias);
    }

    /** Makes the mapping fit these types, which are those of the event at this place in the queue. */
    void fit(Map<String, PgType> types, long seq) {
        description = keeper.extend(description, types, seq);
        if (rebuilt(types, seq).isEmpty()) {
            return;
        }
        SearchClient client = keeper.records().client();
        description = IndexDescription.get(client, alias);
        rebuilt(types, seq).ifPresent(mappings -> {
            rebuild.run(description, mappings);
            description = IndexDescription.get(client, name);
            alias = aliases.add(name, description.concrete());
            rebuild.discardRivals(description);
        });
    }

    private Optional<ObjectNode> rebuilt(Map<String, PgType> types, long seq) {
        Optional<ObjectNode> mappings =
                new MappingChange(description.mappings(), types, keeper.stream(), seq).rebuilt();
        if (mappings.isPresent() && !description.keepsSource()) {
            throw Failure.needsPerson(
                    "the index " + name + " of " + keeper.records().client()
                            + " must be rebuilt for a column's new type, and does not keep its documents' whole _source."
                            + " Give the sink another index, and run relay setup.");
        }
        return mappings;
    }
}
