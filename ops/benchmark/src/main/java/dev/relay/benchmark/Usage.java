package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** CPU time so far, of a process and of the whole machine, as Linux counts it. */
record Usage(Duration process, Duration machine) {
    private static final Duration TICK = Duration.ofMillis(10);

    static Usage of(ChildProcess... processes) {
        Duration own = Duration.ZERO;
        for (ChildProcess process : processes) {
            process.requireAlive();
            own = own.plus(cpu(process.pid()));
        }
        List<String> ticks = fields(Path.of("/proc/stat"), "cpu ");
        // User, nice, system, hard and soft interrupts: all but idle, waiting for disk, and stolen.
        long busy = IntStream.of(1, 2, 3, 6, 7)
                .mapToLong(column -> Long.parseLong(ticks.get(column)))
                .sum();
        return new Usage(own, TICK.multipliedBy(busy));
    }

    static Duration cpu(long pid) {
        return ProcessHandle.of(pid)
                .flatMap(handle -> handle.info().totalCpuDuration())
                .orElseThrow();
    }

    /** Of a process, its children that have ended, and those that are running. */
    static Duration cpuWithChildren(long pid) {
        Duration running = ProcessHandle.of(pid)
                .orElseThrow()
                .children()
                .flatMap(child -> child.info().totalCpuDuration().stream())
                .reduce(Duration.ZERO, Duration::plus);
        List<String> stat = fields(Path.of("/proc/" + pid + "/stat"), "");
        return running.plus(TICK.multipliedBy(
                stat.subList(13, 17).stream().mapToLong(Long::parseLong).sum()));
    }

    /** The share of one core that the process uses over the coming period. */
    static double load(ChildProcess process, Duration period) {
        Usage before = of(process);
        Unchecked.run(() -> Thread.sleep(period.toMillis()));
        return (double) of(process).since(before).process().toNanos() / period.toNanos();
    }

    static long peakRssBytes(ChildProcess process) {
        return 1024
                * Long.parseLong(fields(Path.of("/proc/" + process.pid() + "/status"), "VmHWM:")
                        .get(1));
    }

    Usage since(Usage earlier) {
        return new Usage(process.minus(earlier.process), machine.minus(earlier.machine));
    }

    private static List<String> fields(Path file, String linePrefix) {
        return Unchecked.get(() -> Files.readAllLines(file)).stream()
                .filter(line -> line.startsWith(linePrefix))
                .map(line -> List.of(line.split("\\s+")))
                .findFirst()
                .orElseThrow();
    }
}
