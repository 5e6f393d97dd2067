package dev.relay.event;

import java.util.List;

/** How the rows of one pipeline's queue hold its events. Thread-safe. */
public sealed interface QueueFormat permits LogFormat, ChangeFormat {
    EventStream stream();

    /** The queue's columns, without Relay's own. */
    List<Column> columns();

    /** The columns that decide an event's lane. */
    List<Integer> keyColumns();

    /** Whether workers need the column's values. */
    boolean isFetched(int column);

    /** May read a table's schema from staging. */
    ChangeEvent decode(StagedRow row);
}
