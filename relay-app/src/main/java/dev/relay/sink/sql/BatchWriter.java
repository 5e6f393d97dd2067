package dev.relay.sink.sql;

import dev.relay.event.ChangeEvent;
import dev.relay.sink.Rejections;
import java.sql.SQLException;
import java.util.List;

/** Writes one kind of event through a worker's session. */
sealed interface BatchWriter permits DocumentWriter, TableWriter {
    /** In one transaction, after whatever DDL the events need. */
    void write(List<ChangeEvent> events, Rejections rejections) throws SQLException;

    /**
     * After a write has failed: whether it rested on a guess, which the next will not make.
     *
     * @param refused the error was about a row's values
     */
    boolean withdrawGuess(boolean refused) throws SQLException;

    /** Changes whenever it may have made a table, or added a column. */
    int growth();
}
