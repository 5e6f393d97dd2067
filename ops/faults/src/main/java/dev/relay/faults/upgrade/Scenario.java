package dev.relay.faults.upgrade;

import dev.relay.faults.Launcher;
import dev.relay.faults.Waiting;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.TcpProxy;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.common.config.ConfigResource;

/** The release leaves work of every kind in staging, and this build takes over by the steps in CHANGELOG.md. */
final class Scenario {
    /** The release's backfill queues 10,000 rows at a time, so this leaves it unfinished. */
    private static final int OLD_ROWS = 25_000;

    private static final int BACKFILLED_KEYS = 10;
    private static final int OVERSIZE_KEY = 1000;
    private static final String BACKLOG = "select sum(events) from relay.backlog";
    private static final String TOO_NEW = "was upgraded by a newer Relay";

    private final Site site;
    private final Launcher released;
    private final Launcher current;
    private final Sinks sinks;
    private final Oracle oracle;
    private final Source events;
    private final Source history;
    private final Source stock;
    private final Source docs;
    private final List<Source> withSeveralSinks;
    private final List<Source> all;
    private final Map<String, Set<Item>> marked = new HashMap<>();
    private volatile boolean writing = true;

    Scenario(Site site, Launcher released, Launcher current, Oracle oracle) {
        this.site = site;
        this.released = released;
        this.current = current;
        this.oracle = oracle;
        sinks = new Sinks(site);
        events = Source.log(site, "events");
        history = Source.log(site, "history");
        stock = Source.table(site, "stock");
        docs = Source.collection(site, "docs");
        withSeveralSinks = List.of(events, stock, docs);
        all = List.of(events, history, stock, docs);
    }

    void perform() {
        ChildProcess old = startRelease();
        leaveDeadLetters();
        leaveRowsPartlyDelivered();
        CompletableFuture<Void> application = Waiting.inBackground(() -> {
            while (writing) {
                all.forEach(source -> source.change(2));
                Waiting.pause(Duration.ofMillis(200));
            }
        });
        upgradeBeside(old);
        ChildProcess successor = site.start(current, false, "run", "--workers", "2");
        site.run(current, "backfill", "history");
        Waiting.until("this build delivers the backlog", () -> site.staged(BACKLOG) < 50);
        require(old.terminate() == 0, "After SIGTERM, the released process did not exit with 0.");
        writing = false;
        application.join();
        retryDeadLetters();
        checkMarks();
        site.run(current, "verify", "stock", "--repair");
        site.run(current, "verify", "docs", "--repair");
        site.run(current, "status");
        require(successor.terminate() == 0, "After SIGTERM, this build did not exit with 0.");
        site.run(current, "run", "--until-empty");
        checkTopics();
        checkScripts();
    }

    private ChildProcess startRelease() {
        System.out.println("The release sets up, begins a backfill and runs.");
        all.forEach(source -> site.kafka.createTopic(source.name, 3, Map.of("max.message.bytes", "200000")));
        history.fill(OLD_ROWS, 500);
        stock.fill(40, 40);
        docs.fill(40, 40);
        site.run(released, "setup");
        interruptBackfill("select count(*) from relay.backfills", "backfill", "history", "--max-backlog", "1");
        return site.start(released, true, "run", "--workers", "2");
    }

    private void interruptBackfill(String recorded, String... command) {
        try (ChildProcess backfill = site.start(released, false, command)) {
            Waiting.until("the backfill has begun", () -> {
                backfill.requireAlive();
                return site.staged(recorded) > 0;
            });
        }
    }

    /** The log's is on a key that goes on changing, so that key's later events are parked before and after the upgrade. */
    private void leaveDeadLetters() {
        events.putOversize(Source.FIRST_BUSY_KEY);
        stock.putOversize(OVERSIZE_KEY);
        docs.putOversize(OVERSIZE_KEY);
        withSeveralSinks.forEach(source -> source.change(100));
        awaitDatabases();
        Waiting.until(
                "each pipeline has dead letters",
                () -> site.staged("select count(distinct pipeline) from relay.dead_letters") == 3);
        Waiting.until("the release has delivered all", () -> site.staged(BACKLOG) == 0);
    }

    private void leaveRowsPartlyDelivered() {
        System.out.println("The last sink of three pipelines is cut off.");
        site.links.forEach(TcpProxy::refuse);
        withSeveralSinks.forEach(source -> source.change(30));
        for (String queue : List.of("events", "relay.queue_stock", "relay.queue_docs")) {
            String partly = "select count(*) from " + queue + " where 'kafka' = any (relay_done)";
            Waiting.until(queue + " has rows that only some sinks have", () -> site.staged(partly) > 0);
        }
        withSeveralSinks.forEach(source -> source.change(100));
        interruptBackfill(
                "select count(*) from relay.copies where replay and not finished",
                "backfill",
                "stock",
                "--sink",
                "kafka",
                "--where",
                "id <= " + BACKFILLED_KEYS,
                "--max-backlog",
                "1");

        sinks.databases().forEach((name, items) -> marked.put(name, Set.copyOf(items)));
        sinks.flipMarks(true);
    }

    private void upgradeBeside(ChildProcess old) {
        System.out.printf(
                "This build's setup meets %d events, %d of them partly delivered, and %d dead letters.%n",
                site.staged(BACKLOG), site.staged("""
                        select count(relay_done) from (select relay_done from events union all select relay_done from relay.queue_stock
                                                       union all select relay_done from relay.queue_docs) queues
                        """), site.staged("select count(*) from relay.dead_letters"));
        site.run(current, "setup");
        // From here on only the format keeps the release from delivering.
        site.links.forEach(TcpProxy::resume);
        String busy = """
                select (select count(*) from relay.workers where relay.is_alive(id))
                     + (select count(*) from relay.streams where relay.is_alive(owner))
                """;
        Waiting.until(
                "the released process says why it has stopped", () -> old.log().contains(TOO_NEW));
        Waiting.until("the released process has given up its work", () -> site.staged(busy) == 0);
        long waiting = site.staged(BACKLOG);
        ChildProcess restarted = site.start(released, false, "run");
        require(
                restarted.awaitExit() == 1 && restarted.log().contains(TOO_NEW),
                "The release did not refuse to start.");
        require(site.staged(BACKLOG) >= waiting, "The released process went on delivering.");
        old.requireAlive();
    }

    private void retryDeadLetters() {
        AlterConfigOp raise =
                new AlterConfigOp(new ConfigEntry("max.message.bytes", "1000000"), AlterConfigOp.OpType.SET);
        try (Admin admin = site.kafka.admin()) {
            for (Source source : withSeveralSinks) {
                ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, source.name);
                Unchecked.run(() -> admin.incrementalAlterConfigs(Map.of(topic, List.of(raise)))
                        .all()
                        .get());
                site.run(current, "dead", "retry", source.name, "--all");
            }
        }
        Waiting.until(
                "the mirror's backfill has ended",
                () -> site.staged("select count(*) from relay.copies where not finished") == 0);
        site.run(current, "run", "--until-empty");
    }

    private void awaitDatabases() {
        Waiting.until("the databases have every write", () -> {
            try {
                return sinks.databases().entrySet().stream()
                        .allMatch(sink -> Set.copyOf(sink.getValue())
                                .equals(Set.copyOf(sourceOf(sink.getKey()).contents())));
            } catch (IllegalStateException noTableYet) {
                return false;
            }
        });
    }

    /** A row that a database had before the upgrade, and that has not changed since, must still have its mark. */
    private void checkMarks() {
        sinks.databases().forEach((name, found) -> {
            Set<Item> before = marked.getOrDefault(name, Set.of());
            List<Item> expected = sourceOf(name).contents().stream()
                    .map(item -> before.contains(item) ? item.marked() : item)
                    .toList();
            oracle.sameItems(name + ", none written again", expected, found);
        });
        sinks.flipMarks(false);
    }

    private Source sourceOf(String sink) {
        return all.stream()
                .filter(source -> sink.startsWith(source.name))
                .findAny()
                .orElseThrow();
    }

    private void checkTopics() {
        oracle.sameHistory("events in Kafka", events.history, items(sinks.topic(events).stream()));
        oracle.sameHistory("docs in Kafka", docs.history, items(sinks.topic(docs).stream()));
        List<Item> withBackfill = new ArrayList<>(stock.history);
        withBackfill.addAll(stock.history.subList(0, BACKFILLED_KEYS));
        oracle.sameHistory("stock in Kafka, with its backfill", withBackfill, items(sinks.topic(stock).stream()));

        List<Sinks.Message> topic = sinks.topic(history);
        oracle.sameHistory(
                "history in Kafka, the backfill",
                history.history.subList(0, OLD_ROWS),
                items(topic.stream().filter(message -> message.item().version() <= OLD_ROWS)));
        oracle.sameHistory(
                "history in Kafka, live events",
                history.history.subList(OLD_ROWS, history.history.size()),
                items(topic.stream().filter(message -> !message.replay())));
        // A backfill repeats live events, as replays, so that no key ends on an old row.
        oracle.sameItems(
                "history in Kafka, each key's last record",
                lastOfEachKey(history.history),
                lastOfEachKey(items(topic.stream())));
    }

    private static List<Item> items(Stream<Sinks.Message> messages) {
        return messages.map(Sinks.Message::item).toList();
    }

    private static List<Item> lastOfEachKey(List<Item> items) {
        Map<Integer, Item> last = new HashMap<>();
        items.forEach(item -> last.put(item.id(), item));
        return List.copyOf(last.values());
    }

    private void checkScripts() {
        Path mongoScript = site.scripts.resolve("stock.js");
        Path sqlScript = site.scripts.resolve("docs.sql");
        oracle.sameItems("stock.js, loaded with mongosh", stock.contents(), sinks.loadMongoScript(mongoScript));
        oracle.sameItems("docs.sql, loaded with psql", docs.contents(), sinks.loadSqlScript(sqlScript));
        for (Path script : List.of(mongoScript, sqlScript)) {
            oracle.noWriteTwice(
                    script.getFileName() + ", no write twice", Unchecked.get(() -> Files.readString(script)));
        }
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new IllegalStateException(problem);
        }
    }
}
