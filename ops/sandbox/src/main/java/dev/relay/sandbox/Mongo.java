package dev.relay.sandbox;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;

/** MongoDB 8.0 on the loopback address. It is a replica set, of one node by default, so that it has an oplog. */
public interface Mongo extends AutoCloseable {
    /** Starts in a container where Docker answers, else as a local process, which on Arm is emulated and slow. */
    static Mongo start() {
        return new MongoNode(true);
    }

    /** One that is in no replica set. */
    static Mongo startStandalone() {
        return new MongoNode(false);
    }

    String url();

    /** A new client, which the caller closes. */
    default MongoClient client() {
        return MongoClients.create(url());
    }

    /** Ends the server and deletes its data. */
    @Override
    void close();
}
