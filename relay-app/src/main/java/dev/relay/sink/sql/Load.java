package dev.relay.sink.sql;

import java.sql.SQLException;
import java.util.List;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** The way for new rows into one table, within a transaction. */
interface Load {
    /** Each row has a value or null for each column that the table had when this was made. */
    void write(List<@Nullable BsonValue[]> rows) throws SQLException;
}
