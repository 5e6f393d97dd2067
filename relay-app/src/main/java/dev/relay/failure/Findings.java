package dev.relay.failure;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Collects what checks find, so that a person hears of everything at once. Each finding ends with its fix. */
public final class Findings {
    private final Set<String> problems = new LinkedHashSet<>();
    private final Set<String> missingRights = new HashSet<>();
    private final Set<String> warnings = new LinkedHashSet<>();

    public void problem(String text) {
        problems.add(text);
    }

    /** A missing privilege. It does not matter when setup only prints its script, since a DBA will run that. */
    public void missingRight(String text) {
        problem(text);
        missingRights.add(text);
    }

    /** Worth saying, but no reason to stop. */
    public void warning(String text) {
        warnings.add(text);
    }

    /** Runs a check, and notes its failure as a problem. */
    public void check(Runnable check) {
        try {
            check.run();
        } catch (Failure failure) {
            problem(failure.text());
        }
    }

    /** Like {@link #check}, for one with a result. */
    public <T> Optional<T> attempt(Supplier<T> check) {
        try {
            return Optional.of(check.get());
        } catch (Failure failure) {
            problem(failure.text());
            return Optional.empty();
        }
    }

    public <T> Optional<T> find(Supplier<Optional<T>> check) {
        return attempt(check).flatMap(found -> found);
    }

    public List<String> problems() {
        return List.copyOf(problems);
    }

    public List<String> warnings() {
        return List.copyOf(warnings);
    }

    public void throwIfAnyButMissingRights() {
        problems.removeAll(missingRights);
        throwIfAny();
    }

    public void throwIfAny() {
        if (!problems.isEmpty()) {
            throw Failure.needsPerson(
                    problems.size() == 1
                            ? problems().get(0)
                            : problems.size() + " problems:\n  - " + String.join("\n  - ", problems));
        }
    }
}
