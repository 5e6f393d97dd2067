package dev.relay.monitoring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.relay.postgres.Sql;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class LargeBacklogIT {
    @Test
    void aBacklogIsCountedUpTo100000AndCloselyEstimatedBeyondHoweverItsRowsAreSpread()
            throws IOException, SQLException {
        try (Rig rig = new Rig().withLog(Rig.LOG_PIPELINE)) {
            stage(rig, "generate_series(1000000001, 1000300000) n");
            assertThat(backlog(rig, true)).as("no number missing").isEqualTo(300_000);
            assertThat(rig.relay("status").stdout()).contains(" ~300000 ");
            assertThat(rowsReadToMeasure(rig))
                    .as("100,001 counted, and 100 samples of 500")
                    .isBetween(150_000L, 151_000L);

            rig.staging.execute("delete from log where relay_seq < 1000150000 and hashint8(relay_seq) & 3 <> 0");
            assertThat(backlog(rig, true)).as("workers at two places").isCloseTo(counted(rig), withinPercentage(3));

            rig.staging.execute("delete from log where relay_seq <= 1000150000");
            stage(rig, "generate_series(1, 900000000, 1000000) n");
            assertThat(backlog(rig, true)).as("stragglers far behind").isCloseTo(counted(rig), withinPercentage(3));

            rig.staging.execute("delete from log where relay_seq between 1000200001 and 1000250900");
            assertThat(backlog(rig, false)).isEqualTo(counted(rig)).isEqualTo(100_000);
        }
    }

    private static void stage(Rig rig, String numbers) {
        rig.staging.execute(
                "set session_replication_role = replica; insert into log (relay_seq) select n from " + numbers);
    }

    private static long backlog(Rig rig, boolean estimated) {
        assertThat(rig.staging.value("select estimated::text from relay.backlog"))
                .isEqualTo(String.valueOf(estimated));
        return rig.staging.number("select events from relay.backlog");
    }

    private static long rowsReadToMeasure(Rig rig) throws SQLException {
        try (Connection session = rig.staging.begin("select events from relay.backlog")) {
            return Long.parseLong(Sql.value(session, """
                    select pg_stat_get_xact_tuples_returned(indrelid) + pg_stat_get_xact_tuples_returned(indexrelid)
                    from pg_index where indrelid = 'log'::regclass"""));
        }
    }

    private static long counted(Rig rig) {
        return rig.staging.number("select count(*) from log");
    }
}
