package dev.relay.faults.schemas;

import dev.relay.faults.SinkType;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.MariaDb;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.SearchServer;
import java.util.ArrayList;
import java.util.List;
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
    private @Nullable MariaDb mariaDb;
    private @Nullable SearchServer search;

    Pair postgres(int version) {
        return postgres.computeIfAbsent(version, Servers::start);
    }

    private static Pair start(int version) {
        Pair pair = new Pair(
                Postgres.startLocal(version, POSTGRES_SETTINGS), Postgres.startLocal(version, POSTGRES_SETTINGS));
        pair.primary.execute("postgres", "create role app");
        return pair;
    }

    synchronized List<OtherSink> otherSinks(Setting setting, String round) {
        List<OtherSink> sinks = new ArrayList<>();
        if (setting.mongodb()) {
            mongo = mongo == null ? Mongo.start() : mongo;
            sinks.add(new Documents(mongo, round));
        }
        if (setting.sinks().contains(SinkType.HTTP)) {
            sinks.add(new Webhooks());
        }
        if (setting.sinks().contains(SinkType.SQL)) {
            mariaDb = mariaDb == null ? MariaDb.start() : mariaDb;
            sinks.add(new PostgresCopy(postgres(setting.postgres()).staging));
            sinks.add(new MariaDbCopy(mariaDb, round));
        }
        if (setting.sinks().contains(SinkType.OPENSEARCH)) {
            search = search == null ? SearchServer.openSearch() : search;
            sinks.add(new SearchCopy(search, round));
        }
        return sinks;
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
        if (mariaDb != null) {
            mariaDb.close();
        }
        if (search != null) {
            search.close();
        }
    }
}
