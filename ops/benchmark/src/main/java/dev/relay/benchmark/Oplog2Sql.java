package dev.relay.benchmark;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import dev.relay.sandbox.Unchecked;
import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Converting a file of flat inserts, beside only parsing it. Each is a whole process, with its start-up. */
final class Oplog2Sql implements Scenario {
    private record Run(double megabytesPerSecond, double peakRssMegabytes) {}

    private final Rig rig;

    Oplog2Sql(Rig rig) {
        this.rig = rig;
    }

    /** At the default number of events, 100 MB and 1 GB. */
    @Override
    public void measure(Report report) {
        for (long bytes : List.of(100L * rig.events, 1000L * rig.events)) {
            String work = "oplog2sql, %,d MB".formatted(bytes / 1_000_000);
            Report.progress(work);
            List<Run> relay = new ArrayList<>();
            List<Run> jackson = new ArrayList<>();
            try (Scratch directory = Scratch.create("oplog")) {
                Path oplog = directory.path().resolve("oplog.json");
                long entries = Unchecked.get(() -> write(oplog, bytes));
                for (int run = 0; run < rig.runs && rig.includes(Contender.RELAY); run++) {
                    relay.add(convert(oplog, bytes, entries));
                    if (rig.includes(Contender.JACKSON)) {
                        jackson.add(time(() -> parse(oplog, entries), bytes));
                    }
                }
            }
            Results<Run> results = new Results<>(Contender.RELAY, relay);
            report.figure(work, " MB/s", Run::megabytesPerSecond, results, Target.NONE)
                    .against(new Results<>(Contender.JACKSON, jackson), Target.atLeast(0.5));
            report.figure(work + ": peak RSS", " MB", Run::peakRssMegabytes, results, Target.NONE);
        }
    }

    /** Entries as mongoexport writes them. */
    private static long write(Path oplog, long bytes) throws IOException {
        long n = 0;
        try (Writer out = Files.newBufferedWriter(oplog)) {
            for (long written = 0; written < bytes; n++) {
                String id = "\"_id\":{\"$oid\":\"65" + (1_000_000_000_000L + n) + "abcdef012\"}";
                String entry = "{\"op\":\"i\",\"ns\":\"shop.customer\","
                        + "\"ui\":{\"$binary\":{\"base64\":\"AAECAwQFBgcICQoLDA0ODw==\",\"subType\":\"04\"}},"
                        + "\"o\":{" + id + ",\"name\":\"Customer " + n + "\",\"email\":\"user" + n
                        + "@example.com\",\"age\":"
                        + (n % 80) + ",\"balance\":" + ((double) (n * 7919 % 1_000_000) / 100) + ",\"active\":"
                        + (n % 2 == 0)
                        + ",\"city\":\"City " + (n % 500) + "\"},\"o2\":{" + id + "},\"ts\":{\"$timestamp\":{\"t\":"
                        + (1_700_000_000 + n)
                        + ",\"i\":1}},\"t\":1,\"v\":2,\"wall\":{\"$date\":\"2024-01-31T12:00:00.5Z\"}}\n";
                out.write(entry);
                written += entry.length();
            }
        }
        return n;
    }

    private static Run convert(Path oplog, long bytes, long entries) {
        Path script = oplog.resolveSibling("out.sql");
        Run run = time(() -> RelayProcess.start("oplog2sql", oplog.toString(), "-o", script.toString()), bytes);
        Unchecked.run(() -> {
            try (Stream<String> lines = Files.lines(script)) {
                requireAll(lines.filter(line -> line.startsWith("INSERT")).count(), entries);
            }
            Files.delete(script);
        });
        return run;
    }

    private static ChildProcess parse(Path oplog, long entries) {
        return new ChildProcess(new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                TreePass.class.getName(),
                oplog.toString(),
                Long.toString(entries)));
    }

    private static Run time(Supplier<ChildProcess> start, long bytes) {
        try (Timing.Watch watch = new Timing.Watch(start)) {
            Timing timing = watch.untilExit(0);
            return new Run(bytes / 1e6 / timing.seconds(), timing.peakRssMegabytes());
        }
    }

    private static void requireAll(long found, long entries) {
        if (found != entries) {
            throw new IllegalStateException("Found " + found + " of " + entries + " entries.");
        }
    }

    /** The peer: reads each entry into a tree and does nothing with it. */
    static final class TreePass {
        private TreePass() {}

        public static void main(String[] arguments) throws IOException {
            long count = 0;
            try (MappingIterator<JsonNode> trees =
                    new ObjectMapper().readerFor(JsonNode.class).readValues(new File(arguments[0]))) {
                while (trees.hasNextValue()) {
                    count += trees.nextValue().isObject() ? 1 : 0;
                }
            }
            requireAll(count, Long.parseLong(arguments[1]));
        }
    }
}
