package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.segment;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import dev.relay.sink.RestoreWatch;
import java.util.Map;

/** Makes a pipeline's indexes: it claims and creates them, and keeps their mappings in step with the tables. */
record IndexKeeper(SearchRecords records, SearchSinkConfig config, EventStream stream, Database staging) {
    /** The server's default of 1,000 fields is too few for a wide table, since a text takes two. */
    private static final int WIDE_TABLE = 250;

    private static final int FIELDS_OF_A_WIDE_TABLE = 10_000;

    IndexClaim claim(String index) {
        return new IndexClaim(records, stream.origin(), index);
    }

    WriteAliases aliases(long worker) {
        return new WriteAliases(records.client(), config.index(), staging, worker);
    }

    /** The index is created without a mapping, so that the user's index templates come first. */
    IndexDescription create(String index, TableSchema table) {
        claim(index).make(table.table(), () -> {
            aliases(0).fenceAll(index);
            if (stream.isMirror()) {
                // A first copy knows of no deleted row.
                repair(table.table());
            }
        });
        SearchClient client = records.client();
        return IndexDescription.find(client, index).orElseGet(() -> {
            Map<String, Integer> settings = table.columns().size() > WIDE_TABLE
                    ? Map.of("index.mapping.total_fields.limit", FIELDS_OF_A_WIDE_TABLE)
                    : Map.of();
            IndexDescription.create(client, index, Map.of("settings", settings));
            return IndexDescription.get(client, index);
        });
    }

    void repair(TableName table) {
        RestoreWatch.repairs(staging, stream.origin().pipeline(), config.name()).accept(table);
    }

    /** Adds the fields that the index lacks, and describes it as it is then. */
    IndexDescription extend(IndexDescription known, Map<String, PgType> types, long seq) {
        if (new MappingChange(known.mappings(), types, stream, seq).additions().isEmpty()) {
            return known;
        }
        // The user or another worker may have mapped them meanwhile.
        SearchClient client = records.client();
        IndexDescription index = IndexDescription.get(client, known.concrete());
        ObjectNode additions = new MappingChange(index.mappings(), types, stream, seq).additions();
        if (!additions.isEmpty()) {
            client.call("PUT", segment(index.concrete()) + "/_mapping", additions);
        }
        return IndexDescription.get(client, index.concrete());
    }
}
