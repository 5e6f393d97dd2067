package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.segment;

import dev.relay.event.Origin;
import dev.relay.postgres.TableName;
import dev.relay.sink.SinkInstance;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** The server's name, one sink's counter, and the identities of its indexes. */
record SearchInstance(SearchRecords records, SearchSinkConfig config, Origin origin) implements SinkInstance {
    private String counter() {
        return "writes " + origin.capture() + " " + config.name();
    }

    @Override
    public String name() {
        return records.name();
    }

    @Override
    public long writes() {
        return records.find(counter()).map(SearchRecords.Stored::version).orElse(0L);
    }

    @Override
    public OptionalLong countWrite(long atLeast) {
        return writes() < atLeast ? OptionalLong.empty() : OptionalLong.of(records.count(counter()));
    }

    @Override
    public Contents contents() {
        Map<String, String> identities = identities();
        List<Part> parts = new ArrayList<>();
        records.of(origin).forEach((id, claim) -> {
            String index = id.substring(IndexClaim.PREFIX.length());
            String table = claim.path(IndexClaim.TABLE).asText();
            String identity = identities.get(index);
            // The others are another sink's, or were left behind when this one's template changed.
            if (identity != null && config.index().mayGive(index, TableName.parse(table))) {
                String first = claim.path(IndexClaim.REBUILT).path(identity).asText(identity);
                parts.add(new Part(table, "the index " + index, first, 0));
            }
        });
        return new Contents(identities.getOrDefault(SearchRecords.INDEX, ""), parts);
    }

    /** By each name and alias of an index. A closed index counts, since it has lost nothing. */
    private Map<String, String> identities() {
        SearchClient client = records.client();
        String indexes = segment(config.index().wildcard());
        Map<String, String> identities = new HashMap<>();
        client.call(
                        "GET",
                        indexes + "," + SearchRecords.INDEX + "/_settings/index.uuid,index.history.uuid"
                                + "?flat_settings=true&ignore_unavailable=true&expand_wildcards=all",
                        null)
                .forEachEntry(
                        (index, found) -> identities.put(index, IndexDescription.identity(found.path("settings"))));
        client.call("GET", indexes + "/_alias", null).forEachEntry((index, found) -> {
            if (identities.containsKey(index)) {
                found.path("aliases")
                        .fieldNames()
                        .forEachRemaining(alias -> identities.put(alias, identities.get(index)));
            }
        });
        return identities;
    }

    @Override
    public void close() {}
}
