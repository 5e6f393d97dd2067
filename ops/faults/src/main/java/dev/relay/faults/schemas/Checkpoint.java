package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.faults.schemas.Finding.Kind;
import dev.relay.faults.schemas.Remedies.Remedy;
import dev.relay.sandbox.Unchecked;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Waits, while the application is idle, until every pipeline is healthy and every sink equals its source.
 *
 * <p>A remedy such as {@code verify --repair} mends a whole pipeline. So the cases that no problem names are judged
 * first, and only then is any remedy applied: one case's problem never excuses another's wrong sink.
 */
final class Checkpoint {
    /** Status is read afresh once a second. */
    private static final Duration POLL = Duration.ofSeconds(1);

    /** Capture looks at the catalog every second, and a sink may differ until it has. The rest is for a busy machine. */
    private static final Duration GRACE = Duration.ofSeconds(15);

    /** The manual gives a running worker this long to follow a change of a log's columns by itself. */
    private static final Duration SELF_HEALING = Duration.ofSeconds(30);

    /** How long a problem that holds up its pipeline must last before its remedy is applied. */
    private static final Duration STEADY = Duration.ofSeconds(3);

    private static final Duration RETRY = Duration.ofSeconds(20);
    private static final Duration STALL = Duration.ofSeconds(60);
    private static final Duration LONGEST = Duration.ofMinutes(6);
    private static final int TRIES = 2;

    private enum State {
        DONE,
        WAITING,
        NEEDS_REMEDY
    }

    private record Seen(String progress, Instant since) {}

    private final Site site;
    private final Relay relay;
    private final Topics topics;
    private final Remedies remedies;
    private final Findings findings;
    private final Function<Case, Oracle> oracles;
    private final Map<String, Seen> seen = new HashMap<>();
    private final Map<String, Integer> tries = new HashMap<>();
    private final Instant deadline = Instant.now().plus(LONGEST);

    Checkpoint(Site site, Relay relay, Topics topics, Findings findings, Function<Case, Oracle> oracles) {
        this.site = site;
        this.relay = relay;
        this.topics = topics;
        this.remedies = new Remedies(site, relay, oracles, findings);
        this.findings = findings;
        this.oracles = oracles;
    }

    void await(List<Pipeline> pipelines) {
        List<Pipeline> open = new ArrayList<>(pipelines);
        // Taking a transaction id writes a commit record, which gives every slot something to reach.
        String position = site.primary.value("select pg_current_wal_insert_lsn(), pg_current_xact_id()");
        while (!open.isEmpty()) {
            Unchecked.run(() -> Thread.sleep(POLL.toMillis()));
            Map<String, JsonNode> status = new HashMap<>();
            relay.status().forEach(pipeline -> status.put(pipeline.path("name").asText(), pipeline));
            topics.catchUp();
            Map<Pipeline, List<String>> ailing = new LinkedHashMap<>();
            for (Pipeline pipeline : List.copyOf(open)) {
                JsonNode entry = status.get(pipeline.name());
                if (entry == null) {
                    throw new IllegalStateException("/status does not show the pipeline " + pipeline.name());
                }
                Health health = Health.of(entry, position, site);
                switch (examine(pipeline, health)) {
                    case DONE -> open.remove(pipeline);
                    case NEEDS_REMEDY -> ailing.put(pipeline, complaints(pipeline, health));
                    case WAITING -> {}
                }
            }
            if (ailing.size() == open.size()) {
                mend(ailing);
            }
        }
    }

    private State examine(Pipeline pipeline, Health health) {
        Seen last = seen.merge(
                pipeline.name(),
                new Seen(health.progress(), Instant.now()),
                (old, now) -> old.progress.equals(now.progress) ? old : now);
        Duration idle = Instant.now().isAfter(deadline) ? LONGEST : Duration.between(last.since, Instant.now());
        List<String> complaints = complaints(pipeline, health);
        if (health.settled() && !judge(pipeline, complaints, idle.compareTo(GRACE) > 0)) {
            return State.WAITING;
        }
        List<Case> standing = findings.standing(pipeline.cases());
        if (standing.isEmpty() || (health.settled() && complaints.isEmpty())) {
            return State.DONE;
        }
        Duration steady = complaints.toString().contains("replication has stopped")
                        || complaints.toString().contains("is not streaming")
                ? SELF_HEALING
                : STEADY;
        for (String complaint : complaints) {
            // A remedy that has been applied gets time to work before it is tried again.
            Duration wait = tries.containsKey(complaint) ? RETRY : health.settled() ? Duration.ZERO : steady;
            if (untried(complaint).isPresent() && idle.compareTo(wait) >= 0) {
                return State.NEEDS_REMEDY;
            }
        }
        if (idle.compareTo(STALL) > 0) {
            giveUp(pipeline, health, complaints);
        }
        return State.WAITING;
    }

    /** In a pipeline that has stopped, even a problem that names a case may be another case's doing. */
    private void giveUp(Pipeline pipeline, Health health, List<String> complaints) {
        boolean alone = pipeline.cases().size() == 1;
        if (alone || health.settled()) {
            complaints.forEach(complaint -> findings.blame(pipeline.cases(), Kind.NO_WORKING_REMEDY, complaint));
        }
        if (!health.settled()) {
            pipeline.cases().forEach(one -> findings.fail(one, new Finding(Kind.STALLED, health.progress(), !alone)));
        }
    }

    /** Those about a case that has failed already say nothing new. */
    private List<String> complaints(Pipeline pipeline, Health health) {
        List<Case> standing = findings.standing(pipeline.cases());
        return health.complaints().stream()
                .filter(complaint -> excused(pipeline, complaint).stream().anyMatch(standing::contains))
                .toList();
    }

    private static List<Case> excused(Pipeline pipeline, String complaint) {
        List<Case> named = pipeline.cases().stream()
                .filter(one -> one.isNamedIn(complaint))
                .toList();
        return named.isEmpty() ? pipeline.cases() : named;
    }

    /** Returns whether each case that no complaint excuses has been found right, or failed. */
    private boolean judge(Pipeline pipeline, List<String> complaints, boolean overdue) {
        List<Case> cases = new ArrayList<>(findings.standing(pipeline.cases()));
        complaints.forEach(complaint -> cases.removeAll(excused(pipeline, complaint)));
        for (Case one : cases) {
            Optional<Finding> finding = oracles.apply(one).compare();
            if (finding.isPresent() && !overdue) {
                return false;
            }
            finding.ifPresent(found -> findings.fail(one, found));
        }
        return true;
    }

    private Optional<Remedy> untried(String complaint) {
        return Remedies.in(complaint).filter(remedy -> tries.getOrDefault(complaint, 0) < TRIES);
    }

    /** SQL goes first, and each remedy is applied once, however many problems ask for it. */
    private void mend(Map<Pipeline, List<String>> ailing) {
        Map<Remedy, List<Pipeline>> wanted = new LinkedHashMap<>();
        ailing.forEach((pipeline, complaints) ->
                complaints.forEach(complaint -> untried(complaint).ifPresent(remedy -> {
                    tries.merge(complaint, 1, Integer::sum);
                    wanted.computeIfAbsent(remedy, key -> new ArrayList<>()).add(pipeline);
                })));
        wanted.entrySet().stream()
                .sorted(Comparator.comparing(entry -> entry.getKey().sql().isEmpty()))
                .forEach(entry -> {
                    List<Pipeline> pipelines =
                            entry.getValue().stream().distinct().toList();
                    remedies.apply(entry.getKey(), pipelines)
                            .ifPresent(failure -> findings.blame(
                                    pipelines.stream()
                                            .flatMap(pipeline -> pipeline.cases().stream())
                                            .toList(),
                                    Kind.NO_WORKING_REMEDY,
                                    failure));
                });
        ailing.keySet().forEach(pipeline -> seen.remove(pipeline.name()));
    }
}
