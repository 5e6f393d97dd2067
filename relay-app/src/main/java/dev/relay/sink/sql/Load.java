package dev.relay.sink.sql;

import static java.util.Objects.requireNonNull;

import dev.relay.documents.SqlColumn;
import dev.relay.documents.Table;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** The way for new rows into one table, within a transaction. */
interface Load {
    /** Each row has a value or null for each column that the table had when this was made. */
    void write(List<@Nullable BsonValue[]> rows) throws SQLException;

    /** Of a child table: documents that have just these rows there already. It is always safe to name none. */
    default Set<String> unchanged(List<@Nullable BsonValue[]> rows) throws SQLException {
        return Set.of();
    }

    /** All of the table's columns, as SQL. */
    static String columns(Table table) {
        return table.allColumns().stream().map(SqlColumn::sql).collect(Collectors.joining(", "));
    }

    /** The {@code _id} of the row's document. */
    static String id(@Nullable BsonValue[] row) {
        return requireNonNull(row[0]).asString().getValue();
    }
}
