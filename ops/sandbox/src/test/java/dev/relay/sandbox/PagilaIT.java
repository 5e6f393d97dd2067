package dev.relay.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class PagilaIT {
    @Test
    void allTablesAreThereAndFilled() throws SQLException {
        try (Postgres server = Postgres.start(18, Map.of())) {
            String database = server.createDatabase();
            Pagila.load(server, database);
            server.execute(database, "analyze");
            try (Connection connection = server.connect(database);
                    ResultSet found = connection.createStatement().executeQuery("""
                            select count(*), sum(relnatts) from pg_class
                            where relkind = 'r' and relnamespace = 'public'::regnamespace and reltuples > 0
                            """)) {
                found.next();
                assertThat(found.getInt(1)).isEqualTo(21);
                assertThat(found.getInt(2)).isEqualTo(123);
            }
        }
    }
}
