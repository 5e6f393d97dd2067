package dev.relay.monitoring;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.config.Quantities;
import dev.relay.monitoring.PipelineStatus.SinkStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Status for people and for programs. */
public final class StatusText {
    private static final ObjectMapper JSON = new ObjectMapper();

    private record Column(String heading, Function<PipelineStatus, String> cell) {}

    private static final List<Column> COLUMNS = List.of(
            new Column("PIPELINE", PipelineStatus::name),
            new Column("HEALTH", status -> status.healthy() ? "healthy" : "unhealthy"),
            new Column(
                    "BACKLOG",
                    status -> (status.backlogEstimated() ? "~" : "") + cell(status.backlog(), String::valueOf)),
            new Column("OLDEST", status -> cell(status.oldestAgeSeconds(), StatusText::age)),
            new Column("DEAD LETTERS", status -> cell(status.deadLetters(), String::valueOf)),
            new Column("LAG", StatusText::lag),
            new Column("WAL HELD", status -> cell(status.walHeldBytes(), Quantities::size)),
            new Column("WORKERS", status -> String.valueOf(status.workers().size())));

    private StatusText() {}

    public static String json(Status status) {
        return JSON.valueToTree(status).toString();
    }

    public static String json(List<History> histories) {
        return JSON.valueToTree(Map.of("pipelines", histories)).toString();
    }

    public static String table(Status status) {
        String remarks = status.pipelines().stream()
                .flatMap(pipeline -> remarks(pipeline).map(remark -> "\n" + pipeline.name() + ": " + remark))
                .collect(joining());
        return printable(figures(status, COLUMNS) + (remarks.isEmpty() ? "" : "\n" + remarks));
    }

    /** One screen of {@code --watch}: the table with rates, then each pipeline from source to sinks. */
    public static String screen(Status status, Rates rates) {
        List<Column> columns = new ArrayList<>(COLUMNS);
        columns.add(new Column(
                "IN/S", one -> cell(rates.of(one.name(), PipelineStatus::stagedTotal), String::valueOf)));
        columns.add(new Column(
                "OUT/S", one -> cell(rates.of(one.name(), PipelineStatus::removedTotal), String::valueOf)));
        StringBuilder screen = new StringBuilder(figures(status, columns));
        for (PipelineStatus pipeline : status.pipelines()) {
            screen.append("\n\n").append(pipeline.name()).append(": ").append(flow(pipeline));
            Stream.concat(
                            remarks(pipeline),
                            pipeline.deadLetterCauses().stream()
                                    .map(cause -> cause.events() + " dead for " + cause.sink() + ": " + cause.error()))
                    .forEach(line -> screen.append("\n  ").append(line));
        }
        return printable(screen.toString());
    }

    private static String flow(PipelineStatus pipeline) {
        return pipeline.stages().stream()
                .map(stage -> stage.problems().isEmpty() ? stage.id() : "[! " + stage.id() + "]")
                .collect(joining(" > "));
    }

    private static String figures(Status status, List<Column> columns) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(columns.stream().map(Column::heading).toList());
        for (PipelineStatus pipeline : status.pipelines()) {
            rows.add(columns.stream()
                    .map(column -> column.cell().apply(pipeline))
                    .toList());
        }
        return columns(rows);
    }

    private static Stream<String> remarks(PipelineStatus pipeline) {
        // Sinks that are level need no more than the pipeline's figures.
        boolean level =
                pipeline.sinks().stream().map(SinkStatus::backlog).distinct().count() < 2;
        Stream<String> sinks = level
                ? Stream.empty()
                : pipeline.sinks().stream()
                        .map(sink -> "sink " + sink.name() + ": backlog " + (sink.backlogEstimated() ? "~" : "")
                                + sink.backlog()
                                + (sink.oldestAgeSeconds() == null ? "" : ", oldest " + age(sink.oldestAgeSeconds())));
        return Stream.of(
                        sinks,
                        pipeline.problems().stream(),
                        pipeline.notes().stream().map(note -> "note: " + note))
                .flatMap(lines -> lines);
    }

    /** A table's name, or a server's words, must not steer the terminal. */
    private static String printable(String lines) {
        return lines.replaceAll("[\\p{Cc}&&[^\n]]", "?");
    }

    private static String lag(PipelineStatus status) {
        return status.replicationLagSeconds() == null
                ? cell(status.replicationLagBytes(), Quantities::size)
                : age(status.replicationLagSeconds());
    }

    private static String age(long seconds) {
        return Quantities.age(Duration.ofSeconds(seconds));
    }

    private static String cell(@Nullable Long value, Function<Long, String> format) {
        return value == null ? "-" : format.apply(value);
    }

    /** Lines up rows of cells. A cell far wider than the rest is left to stick out. */
    public static String columns(List<List<String>> rows) {
        String format = IntStream.range(0, rows.get(0).size())
                .map(column -> rows.stream()
                        .mapToInt(row -> row.get(column).length())
                        .max()
                        .orElse(1))
                .mapToObj(width -> "%-" + Math.min(48, width) + "s")
                .collect(joining("  "));
        return rows.stream()
                .map(row -> format.formatted(row.toArray()).stripTrailing())
                .collect(joining("\n"));
    }
}
