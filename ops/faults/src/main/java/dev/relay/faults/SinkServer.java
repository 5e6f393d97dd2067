package dev.relay.faults;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.TcpProxy;
import java.util.List;
import java.util.Map;

/** A server that Relay fills from tables of the schema {@code public}, and how its users would read it. */
interface SinkServer extends AutoCloseable {
    String name();

    /** Relay's way to it. */
    TcpProxy proxy();

    /** The members of the YAML mapping of a mirror's sink, but for the name. */
    String mirrorSink();

    /** The same for the ledger, of which it holds at least each account's newest event. */
    default String ledgerSink() {
        return mirrorSink() + ", keep: latest";
    }

    /** The same for a {@code documents} source, whose documents are then read as the rows of this table. */
    default String documentsSink(String table) {
        return mirrorSink() + ", table: " + table;
    }

    /** As {@code to_jsonb} would write them. {@code types} has the type of each column at the source. */
    List<JsonNode> rows(String table, Map<String, String> types);

    @Override
    void close();
}
