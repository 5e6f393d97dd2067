package dev.relay.sandbox;

import static java.util.stream.Collectors.joining;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.Document;

/** A MongoDB replica set of three members, as local processes. */
public final class MongoReplicaSet implements Mongo {
    private static final int ELECTION_TIMEOUT_MILLIS = 5_000;

    private static final class Member {
        final int port = Ports.free();
        final Scratch data = Scratch.create("mongodb");
        final MongoClient client =
                MongoClients.create("mongodb://" + host() + "/?directConnection=true&serverSelectionTimeoutMS=2000");
        Daemon daemon = launch();

        String host() {
            return "127.0.0.1:" + port;
        }

        Daemon launch() {
            List<String> options = MongoNode.options(port, true);
            options.add("--dbpath=" + data.path());
            return Daemon.of(Daemon.program("mongod", options));
        }

        Document command(Document command) {
            return client.getDatabase("admin").runCommand(command);
        }

        boolean is(String role) {
            return command(new Document("hello", 1)).getBoolean(role, false);
        }
    }

    private final List<Member> members = Stream.generate(Member::new).limit(3).toList();

    public MongoReplicaSet() {
        members.forEach(member -> member.daemon.await("MongoDB's port", () -> !member.is("secondary")));
        List<Document> hosts = IntStream.range(0, members.size())
                .mapToObj(id ->
                        new Document("_id", id).append("host", members.get(id).host()))
                .toList();
        members.get(0)
                .command(new Document(
                        "replSetInitiate",
                        new Document("_id", MongoNode.REPLICA_SET)
                                .append("members", hosts)
                                .append("settings", new Document("electionTimeoutMillis", ELECTION_TIMEOUT_MILLIS))));
        awaitPrimary();
    }

    @Override
    public String url() {
        return members.stream()
                .map(Member::host)
                .collect(joining(",", "mongodb://", "/?replicaSet=" + MongoNode.REPLICA_SET));
    }

    /** The primary hands over to a secondary that has caught up. */
    public synchronized void stepDown() {
        Member former = awaitPrimary();
        former.daemon.await("the primary to step down", () -> {
            if (former.is("isWritablePrimary")) {
                former.command(new Document("replSetStepDown", 10).append("secondaryCatchUpPeriodSecs", 8));
            }
            return true;
        });
        awaitPrimary();
    }

    /** Kills the primary, waits for the others to elect one, and starts it again. */
    public synchronized void crashPrimary() {
        Member former = awaitPrimary();
        former.daemon.stop().run();
        awaitPrimaryAmong(members.stream().filter(member -> member != former).toList());
        former.daemon = former.launch();
        awaitPrimary();
    }

    private Member awaitPrimary() {
        return awaitPrimaryAmong(members);
    }

    /** Also waits for the others to be secondaries. */
    private static Member awaitPrimaryAmong(List<Member> running) {
        List<Member> others = new ArrayList<>();
        running.get(0).daemon.await("MongoDB's election", () -> {
            others.clear();
            running.stream().filter(member -> !member.is("secondary")).forEach(others::add);
            return others.size() == 1 && others.get(0).is("isWritablePrimary");
        });
        return others.get(0);
    }

    @Override
    public synchronized void close() {
        for (Member member : members) {
            member.client.close();
            member.daemon.stop().run();
            member.data.close();
        }
    }
}
