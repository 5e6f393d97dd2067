package dev.relay.benchmark;

import java.io.PrintStream;
import java.util.function.ToDoubleFunction;

/** Prints figures as they become known. */
final class Report {
    private final PrintStream out;

    Report(PrintStream out) {
        this.out = out;
    }

    static void progress(String message) {
        System.err.printf("[%tT] %s%n", System.currentTimeMillis(), message);
    }

    void print(String line) {
        out.println(line);
    }

    /** Prints Relay's figure under a heading. Peers are then added with {@link Figure#against}. */
    <T> Figure<T> figure(String heading, String unit, ToDoubleFunction<T> value, Results<T> relay, Target target) {
        Figure<T> figure = new Figure<>(heading, unit, value, relay.of(value));
        figure.line(relay.title(), figure.relay, unit, target);
        return figure;
    }

    /** The whole machine's CPU is there because staging's work is a cost that Debezium does not have. */
    void costs(String work, Results<Drain> relay, Results<Drain> debezium) {
        figure(work + ": process CPU per event", " us", Drain::processMicrosPerEvent, relay, Target.NONE)
                .against(debezium, Target.atMost(0.25));
        figure(work + ": whole machine's CPU per event", " us", Drain::machineMicrosPerEvent, relay, Target.NONE)
                .against(debezium, Target.NONE);
        figure(work + ": peak RSS", " MB", Drain::peakRssMegabytes, relay, Target.atMost(256))
                .against(debezium, Target.NONE);
    }

    final class Figure<T> {
        private final String heading;
        private final String unit;
        private final ToDoubleFunction<T> value;
        private final Samples relay;
        private boolean headed;

        private Figure(String heading, String unit, ToDoubleFunction<T> value, Samples relay) {
            this.heading = heading;
            this.unit = unit;
            this.value = value;
            this.relay = relay;
        }

        /** The target is for Relay's figure divided by the peer's. */
        Figure<T> against(Results<T> peer, Target target) {
            if (!peer.runs().isEmpty()) {
                line(peer.title(), peer.of(value), unit, Target.NONE);
                line("  Relay / that", relay.over(peer.of(value)), "x", target);
            }
            return this;
        }

        /** Another's figure, with no ratio. */
        void beside(Results<T> other) {
            line(other.title(), other.of(value), unit, Target.NONE);
        }

        private void line(String label, Samples samples, String suffix, Target target) {
            if (samples.values().isEmpty()) {
                return;
            }
            if (!headed) {
                headed = true;
                out.printf("%n%s%n", heading);
            }
            String verdict = target.verdict().apply(samples.median());
            out.println("  %-24s%-42s%s"
                    .formatted(label, samples.describe(suffix), verdict)
                    .stripTrailing());
        }
    }
}
