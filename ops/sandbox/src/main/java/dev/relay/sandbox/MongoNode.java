package dev.relay.sandbox;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import org.bson.Document;

final class MongoNode implements Mongo {
    static final String REPLICA_SET = "sandbox";

    private final int port = Ports.free();
    private final Daemon daemon;

    MongoNode(boolean replicaSet) {
        List<String> options = options(port, replicaSet);
        if (Docker.answers()) {
            daemon = Daemon.of(Docker.container("mongo:8.0").withCommand(options.toArray(String[]::new)));
        } else {
            Scratch data = Scratch.create("mongodb");
            options.add("--dbpath=" + data.path());
            daemon = Daemon.of(Daemon.program("mongod", options), data);
        }
        daemon.await("MongoDB's port", () -> {
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
                return socket.isConnected();
            }
        });
        if (replicaSet) {
            becomePrimary();
        }
    }

    static List<String> options(int port, boolean replicaSet) {
        List<String> options = new ArrayList<>(List.of(
                "--port=" + port,
                "--bind_ip=127.0.0.1",
                "--nounixsocket",
                "--oplogSize=1024",
                "--wiredTigerCacheSizeGB=0.5",
                "--setParameter=diagnosticDataCollectionEnabled=false",
                // Low, so that a test can make a transaction of several oplog entries without 16 MB of writes.
                "--setParameter=maxNumberOfTransactionOperationsInSingleOplogEntry=5"));
        if (replicaSet) {
            options.add("--replSet=" + REPLICA_SET);
        }
        return options;
    }

    private void becomePrimary() {
        try (MongoClient client = client()) {
            MongoDatabase admin = client.getDatabase("admin");
            Document member = new Document("_id", 0).append("host", "127.0.0.1:" + port);
            admin.runCommand(new Document(
                    "replSetInitiate", new Document("_id", REPLICA_SET).append("members", List.of(member))));
            daemon.await(
                    "MongoDB's election",
                    () -> admin.runCommand(new Document("hello", 1)).getBoolean("isWritablePrimary"));
        }
    }

    @Override
    public String url() {
        return "mongodb://127.0.0.1:" + port + "/?directConnection=true";
    }

    @Override
    public void close() {
        daemon.stop().run();
    }
}
