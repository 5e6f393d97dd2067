package dev.relay.enrich;

import dev.relay.event.TableSchema;

/** How the primary builds the document of a root row. */
public interface DocumentQuery {
    /** The root's columns, then one for each embed. */
    TableSchema schema();

    /** A FROM item with the root rows that have a document, and their key's columns. */
    String roots();

    /** An expression for the JSON of the document of a row of {@link #roots}. */
    String document();

    /** Makes what the primary has built fit for the sinks. */
    byte[] masked(byte[] document);

    /** Throws if the tables' columns are no longer those that the SQL was written for. */
    void requireCurrent();
}
