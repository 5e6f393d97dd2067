package dev.relay.failure;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Looks through the exceptions in which libraries wrap an error. */
public final class Causes {
    private Causes() {}

    /** The exception, then its cause, and so on. A chain that loops ends before it repeats. */
    public static List<Throwable> of(Throwable thrown) {
        Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        return Stream.iterate(thrown, link -> link != null && seen.add(link), Throwable::getCause)
                .toList();
    }

    /** The outermost one of that type. */
    public static <T> Optional<T> find(Throwable thrown, Class<T> type) {
        return of(thrown).stream().filter(type::isInstance).map(type::cast).findFirst();
    }
}
