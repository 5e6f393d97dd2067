package dev.relay.faults.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.relay.faults.schemas.Finding.Kind;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.postgresql.util.PGbytea;

/**
 * Compares a log's topic, or what another sink holds of it, with the rows that were committed. The log's key is {@code n}, which no two rows share. An
 * event may have waited through a migration, so it is judged by docs/schema-changes.md.
 *
 * @param present the rows that the table has now
 */
record LogComparison(String enrichment, List<Version> versions, List<Version> present) {
    /** Which event a version must have. With {@code ANY}, an event of any version of the row will do. */
    enum Need {
        NONE,
        LIVE,
        REPLAY,
        ANY
    }

    /** How a sink holds values, as {@link OtherSink#comparable} and {@link OtherSink#converts} say. */
    record Spelling(UnaryOperator<JsonNode> comparable, boolean converts) {
        static final Spelling AS_SENT = new Spelling(value -> value, false);

        boolean same(JsonNode one, JsonNode other) {
            return Json.canonical(comparable.apply(one)).equals(Json.canonical(comparable.apply(other)));
        }
    }

    /** One column, through its renames and changes of type. */
    static final class History {
        final Set<String> names = new HashSet<>();
        String name = "";
        String type = "";
        int retypes;
        boolean dropped;

        void saw(String newName, String newType) {
            retype(newType);
            names.add(newName);
            name = newName;
            dropped = false;
        }

        void retype(String newType) {
            retypes += type.equals(newType) ? 0 : 1;
            type = newType;
        }
    }

    /** A {@code computed} value is not replicated, and is read from the primary at delivery. */
    record Value(History column, int retypes, SourceTable.Cell cell, boolean computed) {
        /**
         * A sink that converts may hold any value as text, in a column that had to be widened. A value that it has
         * converted need only be there.
         */
        boolean matches(JsonNode sent, Spelling spelling) {
            if (spelling.converts && retypes != column.retypes && cell.text() != null && !Json.isAbsent(sent)) {
                return true;
            }
            Stream<JsonNode> respelled = retypes == column.retypes && !spelling.converts
                    ? Stream.of()
                    : Stream.of(cell.text(), cell.printed())
                            .flatMap(Stream::ofNullable)
                            .flatMap(text -> Stream.of(TextNode.valueOf(text), Json.parse(text)));
            return Stream.concat(Stream.of(cell.json()), respelled).anyMatch(value -> spelling.same(value, sent))
                    || (retypes != column.retypes && isInPrimarysSettings(sent.asText()));
        }

        /** Older minor releases stage bytes in the primary's {@code bytea_output}, and moments in its time zone. */
        private boolean isInPrimarysSettings(String sent) {
            String printed = String.valueOf(cell.printed());
            try {
                return printed.startsWith("\\x")
                        ? Arrays.equals(PGbytea.toBytes(printed.getBytes(UTF_8)), PGbytea.toBytes(sent.getBytes(UTF_8)))
                        : printed.endsWith("+00") && moment(printed).isEqual(moment(sent));
            } catch (SQLException | DateTimeParseException | IndexOutOfBoundsException another) {
                return false;
            }
        }

        private static OffsetDateTime moment(String text) {
            return OffsetDateTime.parse(text.replace(' ', 'T').replaceFirst("[+-]\\d\\d$", "$0:00"));
        }
    }

    record Version(String n, List<Value> values, JsonNode enrichment, boolean tombstone, Need need) {
        Version needing(Need other) {
            return new Version(n, values, enrichment, tombstone, other);
        }
    }

    Optional<Finding> with(List<Message> topic) {
        Map<String, List<Message>> events = topic.stream().collect(groupingBy(event -> String.valueOf(event.key())));
        Map<String, List<Version>> rows = versions.stream().collect(groupingBy(Version::n));
        Map<String, List<Version>> now = present.stream().collect(groupingBy(Version::n));
        return Stream.concat(rows.keySet().stream(), events.keySet().stream())
                .distinct()
                .flatMap(n -> compare(
                        n,
                        rows.getOrDefault(n, List.of()),
                        now.getOrDefault(n, List.of()),
                        events.getOrDefault(n, List.of()))
                        .stream())
                .findFirst();
    }

    /** For a sink that holds one event of each key, which may be of any version of its row. */
    Optional<Finding> withRows(List<JsonNode> held, Spelling spelling) {
        Map<String, List<Version>> known =
                Stream.concat(versions.stream(), present.stream()).collect(groupingBy(Version::n));
        Map<String, List<Version>> now = present.stream().collect(groupingBy(Version::n));
        return held.stream()
                .flatMap(row -> {
                    String n = row.path("n").asText();
                    return ofNoVersion(
                            n, known.getOrDefault(n, List.of()), now.getOrDefault(n, List.of()), row, spelling)
                            .stream();
                })
                .findFirst();
    }

    private Optional<Finding> ofNoVersion(
            String n, List<Version> known, List<Version> now, JsonNode sent, Spelling spelling) {
        if (known.isEmpty()) {
            return found(Kind.EXTRA_ROW, n, "no such row was committed, but it has the event " + Json.show(sent));
        }
        return known.stream()
                        .allMatch(version ->
                                mismatch(version, known, now, sent, spelling).isPresent())
                ? mismatch(known.get(0), known, now, sent, spelling)
                : Optional.empty();
    }

    private Optional<Finding> compare(String n, List<Version> row, List<Version> now, List<Message> events) {
        List<Version> known = Stream.concat(row.stream(), now.stream()).toList();
        for (Message event : events) {
            Optional<Finding> wrong = ofNoVersion(n, known, now, event.value(), Spelling.AS_SENT);
            if (wrong.isPresent()) {
                return wrong;
            }
        }
        if (events.stream()
                        .filter(event -> !event.replay())
                        .map(Message::id)
                        .distinct()
                        .count()
                > 1) {
            return found(
                    Kind.CHANGED_ID,
                    n,
                    "one insert has the ids " + events.stream().map(Message::id).toList());
        }
        for (Version version : row) {
            List<Message> candidates = events.stream()
                    .filter(event -> version.need == Need.ANY || event.replay() == (version.need == Need.REPLAY))
                    .toList();
            if (version.need != Need.NONE && candidates.isEmpty()) {
                return found(
                        Kind.MISSING_ROW,
                        n,
                        version.need == Need.REPLAY ? "the backfill did not send the row" : "the insert has no event");
            }
            Optional<Finding> wrong = version.need == Need.LIVE
                    ? mismatch(version, known, now, candidates.get(0).value(), Spelling.AS_SENT)
                    : Optional.empty();
            if (wrong.isPresent()) {
                return wrong;
            }
        }
        return Optional.empty();
    }

    private Optional<Finding> mismatch(
            Version version, List<Version> known, List<Version> now, JsonNode sent, Spelling spelling) {
        if (version.tombstone || sent.isNull()) {
            return version.tombstone == sent.isNull()
                    ? Optional.empty()
                    : found(
                            Kind.WRONG_ENRICHMENT,
                            version.n,
                            "the lookup gives " + Json.show(version.enrichment) + ", but the event is "
                                    + Json.show(sent));
        }
        for (Value value : version.values) {
            boolean mayLack = value.column.dropped
                    || Json.isAbsent(value.cell.json())
                    || (value.computed
                            && now.stream()
                                    .flatMap(row -> row.values.stream())
                                    .noneMatch(later -> later.column.equals(value.column) && later.computed));
            if (!mayLack && value.column.names.stream().noneMatch(name -> value.matches(sent.path(name), spelling))) {
                return found(
                        Kind.WRONG_VALUE,
                        version.n,
                        "%s was %s, but the event is %s"
                                .formatted(value.column.name, Json.show(value.cell.json()), Json.show(sent)));
            }
        }
        if (!spelling.same(sent.path(enrichment), version.enrichment)) {
            return found(
                    Kind.WRONG_ENRICHMENT,
                    version.n,
                    "the lookup gives %s, but the event has %s"
                            .formatted(Json.show(version.enrichment), Json.show(sent.path(enrichment))));
        }
        List<Value> sources = Stream.concat(
                        version.values.stream(),
                        known.stream().flatMap(row -> row.values.stream()).filter(Value::computed))
                .toList();
        return sent.propertyStream()
                .filter(member ->
                        !member.getValue().isNull() && !member.getKey().equals(enrichment))
                .filter(member -> sources.stream()
                        .noneMatch(value -> value.column.names.contains(member.getKey())
                                && value.matches(member.getValue(), spelling)))
                .findFirst()
                .flatMap(member -> found(
                        Kind.WRONG_VALUE,
                        version.n,
                        "the row never had %s = %s".formatted(member.getKey(), Json.show(member.getValue()))));
    }

    private static Optional<Finding> found(Kind kind, String n, String detail) {
        return Optional.of(new Finding(kind, "where n = " + n + ", " + detail));
    }
}
