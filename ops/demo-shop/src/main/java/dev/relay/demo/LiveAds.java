package dev.relay.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.sandbox.TopicReader;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The ads as documents, each with its seller and images. A seller's new name writes no log row, and still reaches them. */
final class LiveAds {
    static final String TOPIC = "ads";

    private final Site site;
    private final TopicReader reader;
    private final Set<String> awaited = new HashSet<>();

    private int renames;
    private int ads;

    LiveAds(Site site) {
        this.site = site;
        this.reader = site.kafka().tail(TOPIC);
    }

    private String name() {
        return "Corner Cycles No. " + (renames + 1);
    }

    void renameSeller() throws SQLException {
        renames++;
        awaited.clear();
        try (Connection shop = site.connectToShop();
                Statement statement = shop.createStatement()) {
            statement.execute("update accounts set name = '" + name() + "' where id = 1");
            for (ResultSet ad = statement.executeQuery("select id from ads where account_id = 1"); ad.next(); ) {
                awaited.add("{\"id\":" + ad.getLong(1) + "}");
            }
        }
        ads = awaited.size();
        System.out.println("row in     seller 1 is now " + name());
    }

    /** Shows the renamed seller's ads that have arrived with the new name. Returns whether all of them have. */
    boolean show() {
        for (ConsumerRecord<byte[], byte[]> ad : reader.poll()) {
            String document = ad.value() == null ? "" : new String(ad.value(), UTF_8);
            if (document.contains('"' + name() + '"') && awaited.remove(new String(ad.key(), UTF_8))) {
                System.out.println("ad out     " + document);
                if (awaited.isEmpty()) {
                    System.out.printf("The seller's %d ads arrived again, with the new name.%n", ads);
                }
            }
        }
        return awaited.isEmpty();
    }
}
