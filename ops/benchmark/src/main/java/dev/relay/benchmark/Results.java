package dev.relay.benchmark;

import java.util.List;
import java.util.function.ToDoubleFunction;

/** A contender's runs, in order. There are none if the user left it out. */
record Results<T>(String title, List<T> runs) {
    Results(Contender contender, List<T> runs) {
        this(contender.title(), runs);
    }

    /** For a comparison of Relay with itself. */
    Results<T> titled(String other) {
        return new Results<>(other, runs);
    }

    Samples of(ToDoubleFunction<T> figure) {
        return new Samples(runs.stream().map(figure::applyAsDouble).toList());
    }
}
