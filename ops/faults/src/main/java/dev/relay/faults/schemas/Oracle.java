package dev.relay.faults.schemas;

import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** Knows from the primary alone what one case's sinks must hold. */
interface Oracle {
    /** The first way in which the sinks differ from that. */
    Optional<Finding> compare();

    /** Runs one of the application's statements on the primary. */
    default void execute(Sql application, String statement) throws SQLException {
        application.execute(statement);
    }

    /** The statements since the last call have been committed, or rolled back. */
    default void ended(boolean committed) {}

    /** Relay has reported that it cannot know how the values of these keys were spelled, and will not send them. */
    default void unknowable(List<String> keys) {}

    /** A backfill is about to start, and must send every row. After a gap, it is all that can be expected. */
    default void backfilling(boolean afterGap) {}
}
