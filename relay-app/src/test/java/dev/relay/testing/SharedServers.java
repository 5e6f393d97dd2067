package dev.relay.testing;

import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.MariaDb;
import dev.relay.sandbox.Mongo;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.SearchServer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Servers that tests share, each started on first use. A test that stops or reconfigures a server starts its own. */
public final class SharedServers {
    private static final Map<Integer, Postgres> POSTGRES = new HashMap<>();
    private static Kafka kafka;
    private static final ThreadLocal<MariaDb> MARIADB = ThreadLocal.withInitial(MariaDb::start);
    private static Mongo mongo;
    private static final Map<String, SearchServer> SEARCH = new ConcurrentHashMap<>();
    private static final Object REGISTRY_LOCK = new Object();
    private static Apicurio schemaRegistry;

    private SharedServers() {}

    /** Its settings are as odd as a legacy primary's can be, so that no test passes by luck. */
    public static synchronized Postgres postgres(int version) {
        return POSTGRES.computeIfAbsent(
                version,
                major -> Postgres.start(
                        major,
                        Map.of(
                                "timezone", "Australia/Adelaide",
                                "datestyle", "SQL, DMY",
                                "intervalstyle", "iso_8601",
                                "bytea_output", "escape",
                                "extra_float_digits", "-3",
                                "wal_writer_delay", "10ms")));
    }

    static synchronized boolean includes(Postgres server) {
        return POSTGRES.containsValue(server);
    }

    /** Each test keeps to databases of its own. */
    public static synchronized Mongo mongo() {
        if (mongo == null) {
            mongo = Mongo.start();
        }
        return mongo;
    }

    /** A mirror takes the whole server, so each thread that runs tests has its own. */
    public static MariaDb mariaDb() {
        return MARIADB.get();
    }

    /** It has no logins and no TLS. Each test keeps to indexes of its own. */
    public static SearchServer openSearch() {
        return SEARCH.computeIfAbsent("opensearch", name -> SearchServer.openSearch());
    }

    /** It requires TLS and a login. Each test keeps to indexes of its own. */
    public static SearchServer elasticsearch() {
        return SEARCH.computeIfAbsent("elasticsearch", name -> SearchServer.securedElasticsearch());
    }

    /** Each test keeps to subjects of its own. It is slow to start, so it holds up no other server's users. */
    public static Apicurio schemaRegistry() {
        synchronized (REGISTRY_LOCK) {
            if (schemaRegistry == null) {
                schemaRegistry = new Apicurio();
            }
            return schemaRegistry;
        }
    }

    public static synchronized Kafka kafka() {
        if (kafka == null) {
            kafka = Kafka.start(Map.of());
        }
        return kafka;
    }
}
