package dev.relay.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Ports;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import java.io.InputStream;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.concurrent.FutureTask;

/** The demo's servers, with the shop's tables, and the path of a relay.yaml that names them. */
record Site(Postgres primary, Postgres staging, Kafka kafka, String configuration, String http) {
    static final String TOPIC = "ad-events";
    static final String SHOP = "shop";
    private static final String STAGING = "relay";

    static Site start() {
        FutureTask<Kafka> broker = new FutureTask<>(() -> Kafka.startLocal(Map.of(), Kafka.LIGHT_JVM));
        new Thread(broker).start();

        Postgres primary = Postgres.startLocal(18, Map.of("max_slot_wal_keep_size", "1GB"));
        primary.execute("postgres", "create database " + SHOP);
        primary.execute(
                SHOP,
                Unchecked.get(() -> Files.readString(RelayProcess.repository().resolve("schema/demo-shop.sql"))));
        Postgres staging = Postgres.startLocal(18, Map.of());
        staging.execute("postgres", "create database " + STAGING);
        Kafka kafka = Unchecked.get(broker::get);
        kafka.createTopic(TOPIC, 3, Map.of());
        kafka.createTopic(LiveAds.TOPIC, 3, Map.of("cleanup.policy", "compact"));

        String yaml = template().formatted(staging.url(STAGING), primary.url(SHOP), kafka.brokers());
        return new Site(
                primary,
                staging,
                kafka,
                Scratch.create("demo").write("relay.yaml", yaml).toString(),
                "127.0.0.1:" + Ports.free());
    }

    /** Without a timeout, a visitor's ALTER TABLE between the shop's two transactions would stop the demo for good. */
    Connection connectToShop() throws SQLException {
        Connection connection = primary.connect(SHOP);
        try (Statement statement = connection.createStatement()) {
            statement.execute("set lock_timeout = '3s'");
        }
        return connection;
    }

    String hints(long relayPid) {
        return """

                The status page is at http://%s/
                While the demo runs, try these in another terminal. Ctrl-C here stops it and removes everything.
                  psql %s -c "insert into action_states (ad_id, action, state) values (1, 'renew', 'accepted')"
                  psql %s -c 'table relay.backlog'
                  kcat -C -b %s -t %s -f '%%k %%s\\n'
                  %s status --watch -c %s
                Or break something. The demo goes on, and Relay catches up once it is mended.
                  psql %2$s -c 'alter table ad_images rename to pictures'
                  psql %2$s -c 'alter table pictures rename to ad_images'
                  kill -9 %8$d
                """.formatted(
                        http,
                        primary.url(SHOP),
                        staging.url(STAGING),
                        kafka.brokers(),
                        TOPIC,
                        RelayProcess.launcher(),
                        configuration,
                        relayPid);
    }

    private static String template() {
        return Unchecked.get(() -> {
            try (InputStream resource = Site.class.getResourceAsStream("relay.yaml")) {
                return new String(resource.readAllBytes(), UTF_8);
            }
        });
    }
}
