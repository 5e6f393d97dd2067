package dev.relay.benchmark;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.ToDoubleFunction;

/** Times each case at a size and at ten times that size, to show what grows faster than the work. */
record Survey(Rig rig, List<Case> cases) implements Scenario {
    private static final String COLUMNS = "%-28s%10s%9s%11s%8s%8s%8s%7s%8s";

    /** What is done and timed on a new site. */
    interface Work {
        Timing time(Site site, int size);
    }

    /** The size is the smaller one, at the default number of events. */
    record Case(String name, int size, Route route, IntFunction<Shape> shapeForSize, Work work) {
        Case(String name, int size, Route route, Shape shape, Work work) {
            this(name, size, route, any -> shape, work);
        }
    }

    /** A failed case does not stop the others. */
    @Override
    public void measure(Report report) {
        List<String> failed = new ArrayList<>();
        report.print("");
        report.print(COLUMNS.formatted(
                "Case", "size", "seconds", "a second", "CPU s", "RSS MB", "time x", "CPU x", "RSS x"));
        for (Case each : cases) {
            if (!rig.includes(each)) {
                continue;
            }
            try {
                int size = (int) Math.max(1, (long) each.size() * rig.events / Benchmark.USUAL_EVENTS);
                Results<Timing> small = time(each, size);
                report.print(line(each.name(), size, small, "", "", ""));
                Results<Timing> large = time(each, 10 * size);
                report.print(line(
                        "",
                        10 * size,
                        large,
                        growth(small, large, Timing::seconds),
                        growth(small, large, Timing::cpuSeconds),
                        growth(small, large, Timing::peakRssMegabytes)));
            } catch (RuntimeException failure) {
                failed.add(each.name());
                report.print(each.name() + " FAILED: " + failure.getMessage());
            }
        }
        rig.endSurvey();
        if (!failed.isEmpty()) {
            throw new IllegalStateException("These cases failed: " + String.join(", ", failed));
        }
    }

    private Results<Timing> time(Case each, int size) {
        List<Timing> runs = new ArrayList<>();
        for (int run = 0; run < rig.runs; run++) {
            try (Site site = each.route().open(rig, each.shapeForSize().apply(size))) {
                runs.add(each.work().time(site, size));
            }
        }
        return new Results<>(Contender.RELAY, runs);
    }

    private static String line(String name, int size, Results<Timing> runs, String time, String cpu, String rss) {
        double seconds = runs.of(Timing::seconds).median();
        return COLUMNS.formatted(
                        name,
                        "%,d".formatted(size),
                        "%.2f".formatted(seconds),
                        "%,.0f".formatted(size / seconds),
                        "%.1f".formatted(runs.of(Timing::cpuSeconds).median()),
                        "%.0f".formatted(runs.of(Timing::peakRssMegabytes).median()),
                        time,
                        cpu,
                        rss)
                .stripTrailing();
    }

    private static String growth(Results<Timing> small, Results<Timing> large, ToDoubleFunction<Timing> figure) {
        return "%.1f".formatted(large.of(figure).over(small.of(figure)).median());
    }
}
