package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.postgres.PostgresUrl;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

class PostgresServerTest {
    @ParameterizedTest
    @CsvSource({
        "indextuple.c, index row requires 9000 bytes, true",
        "hio.c, row is too big, true",
        "varsup.c, database is not accepting commands that assign new transaction IDs, false",
        "multixact.c, database is not accepting commands that assign new MultiXactIds, false",
        "md.c, cannot extend file, false"
    })
    void aLimitOfTheWholeDatabaseIsNoRowsFault(String file, String message, boolean refusesTheRow) {
        SqlServer server = new PostgresServer("the sink", PostgresUrl.parse("postgresql://warehouse/mirror"));
        PSQLException error =
                new PSQLException(new ServerErrorMessage("SERROR\0C54000\0M" + message + "\0F" + file + "\0"));
        assertThat(server.refusal(error).isPresent()).isEqualTo(refusesTheRow);
    }
}
