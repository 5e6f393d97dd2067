package dev.relay.source.log;

import static dev.relay.testing.Rig.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Many small pipelines in one rig. Each has the name of its table {@code (id, k, note)}, and a topic of its own. */
final class Logs {
    private Logs() {}

    /** Makes the tables, and returns their pipelines. */
    static String create(Rig rig, String... names) {
        for (String name : names) {
            rig.primary.execute("create table " + name + " (id bigint primary key, k int, note text)");
        }
        return Stream.of(names).map(name -> pipeline(name, "")).collect(joining());
    }

    /** The extra settings are the source's, each after a comma. */
    static String pipeline(String name, String extra) {
        return """
                %1$s:
                  source: {type: log, url: "$PRIMARY", table: %1$s, key: [k]%2$s}
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: $TOPIC.%1$s}
                """.formatted(name, extra);
    }

    static void insert(Rig rig, String name, long id) {
        insert(rig, name, id, id);
    }

    static void insert(Rig rig, String name, long firstId, long lastId) {
        rig.primary.execute(
                "insert into %s (id, k) select n, 1 from generate_series(%d, %d) n".formatted(name, firstId, lastId));
    }

    static List<Published> events(Rig rig, String name) {
        return rig.published(rig.topic + "." + name);
    }

    static List<Long> ids(Rig rig, String name) {
        return events(rig, name).stream().map(event -> Long.valueOf(event.id())).toList();
    }

    static List<Long> range(long first, long last) {
        return LongStream.rangeClosed(first, last).boxed().toList();
    }

    static void awaitDelivered(Rig rig, String name, long id) {
        eventually(() -> assertThat(ids(rig, name)).as(name).contains(id));
    }

    static void awaitStaged(Rig rig, String name, long id) {
        eventually(
                () -> assertThat(rig.staging.column("select id from " + name)).contains(String.valueOf(id)));
    }

    /** Each pipeline's problems in {@code relay status}, as one text. */
    static Map<String, String> problems(Rig rig) {
        Map<String, String> problems = new LinkedHashMap<>();
        for (JsonNode pipeline :
                Json.parse(rig.relay("status", "--json").stdout()).path("pipelines")) {
            String text = pipeline.path("problems")
                    .valueStream()
                    .map(JsonNode::asText)
                    .collect(joining("\n"));
            assertThat(pipeline.path("healthy").asBoolean()).isEqualTo(text.isEmpty());
            problems.put(pipeline.path("name").asText(), text);
        }
        return problems;
    }

    /** These tests run no worker, which is a problem of its own once a slow machine has let an event wait 30 s. */
    static void awaitHealthy(Rig rig) {
        eventually(() -> assertThat(problems(rig).values())
                .isNotEmpty()
                .allSatisfy(problem -> assertThat(problem)
                        .matches("|the oldest event has waited [^.]*\\. No worker is running: start relay run\\.")));
    }

    /** Checks that a command exited 1, and returns what it said. */
    static String refusal(Result result) {
        assertThat(result.exitCode()).as(result.toString()).isEqualTo(1);
        return result.stderr();
    }

    static String capture(Rig rig, String name) {
        return rig.staging.value("select capture from relay.pipelines where name = '" + name + "'");
    }

    static List<String> slots(Rig rig) {
        return rig.primary.column("select slot_name from pg_replication_slots where database = current_database()");
    }

    /** Returns once the slot is idle. */
    static void disable(Rig rig, String name) {
        String capture = capture(rig, name);
        rig.staging.execute("alter subscription " + capture + " disable");
        eventually(() -> assertThat(rig.primary.value(
                        "select active from pg_replication_slots where slot_name = '" + capture + "'"))
                .isEqualTo("f"));
    }

    /** Runs a line that starts with {@code relay}, as a shell would split it, on the rig's own file. */
    static Result runLine(Rig rig, String line) {
        return rig.relay(Pattern.compile("\"([^\"]*)\"|(\\S+)")
                .matcher(line.replaceFirst(" -c '[^']*'", ""))
                .results()
                .skip(1)
                .map(word -> word.group(word.group(1) == null ? 2 : 1))
                .toArray(String[]::new));
    }

    /** Runs {@code relay recover}, then the backfill that it prints, and returns that line. */
    static String recover(Rig rig, String name, String options) {
        String backfill = runLine(rig, "relay recover " + name + " " + options)
                .orThrow()
                .stdout()
                .lines()
                .filter(line -> line.strip().startsWith("relay backfill"))
                .findAny()
                .orElseThrow();
        runLine(rig, backfill).orThrow();
        return backfill;
    }
}
