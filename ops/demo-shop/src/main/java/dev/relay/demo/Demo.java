package dev.relay.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.sandbox.Cleanup;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.TopicReader;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.awaitility.Awaitility;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The command behind {@code ops/demo}. The sandbox removes everything when the JVM exits, on Ctrl-C too. */
@Command(name = "ops/demo", description = "Runs Relay on a sample shop, with servers of its own, until Ctrl-C.")
public final class Demo implements Callable<Integer> {
    private static final int ROUNDS_FOR_ONCE = 4;
    private static final int ROUNDS_BETWEEN_RENAMES = 4;
    private static final int ROUNDS_BETWEEN_HINTS = 5;
    private static final Duration PAUSE = Duration.ofSeconds(4);
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    @Option(names = "--once", description = "Write a few rows, check that every event arrived, and exit.")
    private boolean once;

    @Option(names = "--mongodb", description = "Also mirror the shop into MongoDB, and from there into SQL.")
    private boolean mongodb;

    @Option(names = "--help", usageHelp = true, description = "Show this help.")
    boolean help;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Demo())
                .setExecutionExceptionHandler((failure, line, parsed) -> Cleanup.report("The demo", failure))
                .execute(arguments));
    }

    @Override
    public Integer call() throws SQLException {
        System.out.println("Starting the shop's PostgreSQL, a staging PostgreSQL and Kafka.");
        Site site = Site.start();
        System.out.println("\n$ relay setup");
        RelayProcess.Result setup =
                RelayProcess.run("setup", "-c", site.configuration()).orThrow();
        System.out.print(setup.stdout());
        RunningRelay relay = new RunningRelay(site);
        System.out.println(site.hints(relay.process().pid()));

        Optional<Mirrors> mirrors = mongodb ? Optional.of(Mirrors.start(site)) : Optional.empty();
        mirrors.map(Mirrors::hints).ifPresent(System.out::println);
        Shop shop = new Shop(site);
        TopicReader reader = site.kafka().tail(Site.TOPIC);
        LiveAds ads = new LiveAds(site);
        if (once) {
            tradeAndCheck(site, shop, ads, reader, relay.process());
            if (mirrors.isPresent()) {
                mirrors.get().check(PATIENCE);
            }
            return 0;
        }
        for (int round = 1; ; round++) {
            attempt(shop::trade);
            if (round % ROUNDS_BETWEEN_RENAMES == 0) {
                attempt(ads::renameSeller);
            }
            Instant next = Instant.now().plus(PAUSE);
            while (Instant.now().isBefore(next)) {
                relay.supervise();
                show(reader.poll());
                ads.show();
            }
            System.out.println(
                    round % ROUNDS_BETWEEN_HINTS == 0
                            ? site.hints(relay.process().pid())
                            : "");
        }
    }

    private interface Write {
        void run() throws SQLException;
    }

    /** A visitor may have broken the shop's tables on purpose. */
    private static void attempt(Write write) {
        try {
            write.run();
        } catch (SQLException failure) {
            String reason =
                    String.valueOf(failure.getMessage()).lines().findFirst().orElse("");
            System.out.println("The shop could not write, and will try again. " + reason);
        }
    }

    private static void tradeAndCheck(Site site, Shop shop, LiveAds ads, TopicReader reader, RelayProcess relay)
            throws SQLException {
        List<ConsumerRecord<byte[], byte[]>> events = new ArrayList<>();
        for (int round = 1; round <= ROUNDS_FOR_ONCE; round++) {
            shop.trade();
            Instant deadline = Instant.now().plus(PATIENCE);
            while (events.size() < shop.committed().size()) {
                relay.requireAlive();
                if (Instant.now().isAfter(deadline)) {
                    throw new IllegalStateException("Events are missing. Relay's log:\n" + relay.log());
                }
                events.addAll(show(reader.poll()));
            }
            System.out.println();
        }
        // The events hold the seller as it was when they were sent, so they are checked before the rename.
        Audit.check(site.connectToShop(), shop.committed(), events);
        ads.renameSeller();
        Awaitility.await("the seller's ads").atMost(PATIENCE).pollInSameThread().until(ads::show);
        if (relay.terminate() != 0) {
            throw new IllegalStateException("Relay did not stop cleanly:\n" + relay.log());
        }
        if (!show(reader.readToEnd()).isEmpty()) {
            throw new IllegalStateException("More events arrived than the shop committed.");
        }
        System.out.printf(
                "All %d events arrived, equal to what SQL gives, each ad's in commit order.%n", events.size());
    }

    private static List<ConsumerRecord<byte[], byte[]>> show(List<ConsumerRecord<byte[], byte[]>> events) {
        for (ConsumerRecord<byte[], byte[]> event : events) {
            System.out.printf("event out  key %s  %s%n", text(event.key()), text(event.value()));
        }
        return events;
    }

    /** A visitor may have produced a record with no key or value. */
    private static String text(byte @Nullable [] bytes) {
        return bytes == null ? "null" : new String(bytes, UTF_8);
    }
}
