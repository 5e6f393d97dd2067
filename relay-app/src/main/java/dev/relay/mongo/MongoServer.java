package dev.relay.mongo;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.MongoException;
import com.mongodb.ReadPreference;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import dev.relay.config.MongoUrl;
import dev.relay.config.PemTrust;
import dev.relay.failure.Failure;
import java.util.function.Supplier;
import org.bson.BsonDocument;
import org.bson.BsonInt32;

/** A client that reads from the primary and writes to a majority. It connects on first use. Thread-safe. */
public final class MongoServer implements AutoCloseable {
    private static final int CONNECT_SECONDS = 5;

    /** Longer than MongoDB lets a transaction live, so that a slow one ends with the server's reason. */
    private static final int READ_SECONDS = 100;

    private final String name;
    private final MongoClient client;

    /** {@code role} tells servers apart in messages, such as "sink search". The address may override the timeouts. */
    public MongoServer(MongoUrl url, String role) {
        this.name = "MongoDB (" + role + ", " + url + ")";
        try {
            this.client = MongoClients.create(MongoClientSettings.builder()
                    .applicationName("relay")
                    .applyToClusterSettings(cluster -> cluster.serverSelectionTimeout(CONNECT_SECONDS, SECONDS))
                    .applyToSocketSettings(socket ->
                            socket.connectTimeout(CONNECT_SECONDS, SECONDS).readTimeout(READ_SECONDS, SECONDS))
                    .applyConnectionString(new ConnectionString(url.text()))
                    .applyToSslSettings(tls -> {
                        if (url.caFile() != null) {
                            tls.enabled(true).context(PemTrust.only(url.caFile(), name, "tlsCAFile"));
                        }
                    })
                    .readPreference(ReadPreference.primary())
                    .writeConcern(WriteConcern.MAJORITY)
                    .build());
        } catch (MongoException failed) {
            throw MongoFailures.classify(name, failed);
        } catch (IllegalArgumentException mayQuoteTheAddress) {
            throw Failure.needsPerson(name + " has an address with options that do not go together. Correct its url.");
        }
    }

    /** For use inside {@link #call} and {@link #run}: the driver's exceptions quote documents. */
    public MongoClient client() {
        return client;
    }

    /** Runs the work, and turns the driver's errors into a {@link Failure}. */
    public <T> T call(Supplier<T> work) {
        try {
            return work.get();
        } catch (MongoException failed) {
            throw MongoFailures.classify(name, failed);
        }
    }

    public void run(Runnable work) {
        call(() -> {
            work.run();
            return true;
        });
    }

    /** Whether it is neither a replica set nor a sharded cluster, and so has no transactions and no change streams. */
    public boolean isStandalone() {
        BsonDocument hello = call(() -> client.getDatabase("admin")
                .runCommand(new BsonDocument("hello", new BsonInt32(1)), BsonDocument.class));
        return !hello.containsKey("setName") && !hello.containsKey("isreplicaset") && !hello.containsKey("msg");
    }

    /** Its role and hosts, as the subject of a message. */
    @Override
    public String toString() {
        return name;
    }

    @Override
    public void close() {
        client.close();
    }
}
