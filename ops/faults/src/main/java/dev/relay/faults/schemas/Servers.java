package dev.relay.faults.schemas;

import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.Postgres;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The servers that all rounds share. Each starts when it is first needed. */
final class Servers implements AutoCloseable {
    /** Staging confirms each second and not every ten, so that a check need not wait to know that all has arrived. */
    private static final Map<String, String> POSTGRES_SETTINGS =
            Map.of("wal_receiver_status_interval", "1s", "max_connections", "500");

    /** A run makes and deletes thousands of small topics. */
    private static final Map<String, String> BROKER_SETTINGS =
            Map.of("log.index.size.max.bytes", "65536", "log.segment.delete.delay.ms", "1000");

    record Pair(Postgres primary, Postgres staging) {}

    final Kafka kafka = Kafka.startLocal(BROKER_SETTINGS, Kafka.LIGHT_JVM);

    private final Map<Integer, Pair> postgres = new ConcurrentHashMap<>();
    private @Nullable Mongo mongo;

    Pair postgres(int version) {
        return postgres.computeIfAbsent(version, Servers::start);
    }

    private static Pair start(int version) {
        Pair pair = new Pair(
                Postgres.startLocal(version, POSTGRES_SETTINGS), Postgres.startLocal(version, POSTGRES_SETTINGS));
        pair.primary.execute("postgres", "create role app");
        return pair;
    }

    synchronized Mongo mongo() {
        if (mongo == null) {
            mongo = Mongo.start();
        }
        return mongo;
    }

    @Override
    public synchronized void close() {
        kafka.close();
        postgres.values().forEach(pair -> {
            pair.staging.close();
            pair.primary.close();
        });
        if (mongo != null) {
            mongo.close();
        }
    }
}
