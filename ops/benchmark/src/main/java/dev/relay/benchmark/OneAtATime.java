package dev.relay.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.sandbox.Unchecked;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** The worker that one writes first: read, query, send, delete. It has prepared statements and does not linger. */
final class OneAtATime {
    private static final String READ = """
            select seq, id, aggregateid, to_jsonb(queue) - 'seq' as event
            from queue where seq > ? order by seq limit 1""";
    private static final String PURCHASE = "select to_json(purchases) from purchases where id = ?";
    private static final String LINES = "select json_agg(lines order by position) from lines where purchase_id = ?";

    private OneAtATime() {}

    static void drain(Servers servers, Outbox outbox, Topic topic, int events) {
        try (Database staging = new Database(servers.staging())) {
            staging.execute("create table queue as " + outbox.rows("0", Integer.toString(events - 1)));
            staging.execute("alter table queue add seq bigserial primary key; analyze queue");
            servers.checkpoint();
            Unchecked.run(() -> loop(staging, outbox.database, servers.kafka().brokers(), topic.name()));
        }
    }

    private static void loop(Database staging, Database primary, String brokers, String topic) throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", brokers, "linger.ms", 0);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
                Connection queue = staging.connect();
                Connection source = primary.connect();
                PreparedStatement read = queue.prepareStatement(READ);
                PreparedStatement delete = queue.prepareStatement("delete from queue where seq = ?");
                PreparedStatement purchase = source.prepareStatement(PURCHASE);
                PreparedStatement lines = source.prepareStatement(LINES)) {
            read.setLong(1, 0);
            for (ResultSet row = read.executeQuery(); row.next(); row = read.executeQuery()) {
                String key = row.getString("aggregateid");
                String event = "{\"purchase\":" + lookUp(purchase, key) + ",\"lines\":" + lookUp(lines, key) + ","
                        + row.getString("event").substring(1);
                ProducerRecord<String, String> record = new ProducerRecord<>(topic, key, event);
                record.headers().add("id", row.getString("id").getBytes(UTF_8));
                producer.send(record).get();
                delete.setLong(1, row.getLong("seq"));
                delete.executeUpdate();
                read.setLong(1, row.getLong("seq"));
            }
        }
    }

    private static String lookUp(PreparedStatement query, String key) throws SQLException {
        query.setString(1, key);
        try (ResultSet row = query.executeQuery()) {
            row.next();
            return row.getString(1);
        }
    }
}
