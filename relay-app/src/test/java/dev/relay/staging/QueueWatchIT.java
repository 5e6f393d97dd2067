package dev.relay.staging;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import dev.relay.testing.Db;
import dev.relay.testing.SharedServers;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class QueueWatchIT {
    @Test
    void aWaitInStagingEndsOnlyWhenAQueueGetsARow() throws Exception {
        Db db = Db.on(SharedServers.postgres(15));
        try (Database staging = Database.direct("staging", PostgresUrl.parse(db.url()))) {
            db.execute("create schema relay; create sequence relay.a; create sequence relay.b");
            QueueWatch watch = new QueueWatch(staging);
            List<QueueTable> queues =
                    List.of(new QueueTable(new TableName("s", "a"), "a"), new QueueTable(new TableName("s", "b"), "b"));
            assertThat(watch.awaitMove(queues, new long[2], 0.001, 3)).isEmpty();

            CompletableFuture<List<Long>> heads =
                    CompletableFuture.supplyAsync(() -> watch.awaitMove(queues, new long[2], 0.005, 100_000));
            String sleeping =
                    "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
            eventually(() -> assertThat(db.number(sleeping)).isOne());
            db.execute("select nextval('relay.b')");

            assertThat(heads.get(45, TimeUnit.SECONDS)).containsExactly(0L, 1L);
        }
    }
}
