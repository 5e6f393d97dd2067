package dev.relay.sink.http;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Receiver;
import dev.relay.testing.Rig;
import java.util.Comparator;
import java.util.List;

/** A log {@code (id, k, note)}, its pipeline and its receiver, which all have one name. */
record Hook(Rig rig, String name, Receiver receiver) {
    Hook(Rig rig, String name) {
        this(rig, name, new Receiver());
        rig.primary.execute("create table " + name + " (id bigserial primary key, k int, note text)");
    }

    String sink(String settings) {
        return "{type: http, url: \"%s\", secret: %s, %s}".formatted(receiver.url(), Receiver.SECRET, settings);
    }

    String pipeline(String... sinks) {
        return "%s: {source: {type: log, url: \"$PRIMARY\", table: %s, key: [k]}, sinks: [%s]}\n"
                .formatted(name, name, String.join(", ", sinks));
    }

    /** The key and the note are SQL, in which {@code n} counts from 1. */
    void insert(int rows, String key, String note) {
        rig.primary.execute("insert into %s (k, note) select %s, %s from generate_series(1, %d) n"
                .formatted(name, key, note, rows));
    }

    /** The source's rows that meet the condition, by key and then in order. */
    List<JsonNode> rows(String condition) {
        return rig.primary.json("select to_jsonb(t) from " + name + " t where " + condition + " order by k, id");
    }

    /** What the receiver has taken, by key and then in order of arrival. */
    List<JsonNode> arrived() {
        return receiver.events().stream()
                .sorted(Comparator.comparingInt(event -> event.path("k").asInt()))
                .toList();
    }

    /** Each as its id and its error. */
    List<String> deadLetters() {
        return rig.staging.column(
                "select concat_ws(' ', event ->> 'id', error) from relay.dead_letters where pipeline = '" + name
                        + "' order by seq");
    }

    String problems() {
        return String.join(
                "\n", rig.staging.column("select t::text from relay.problems t where pipeline = '" + name + "'"));
    }
}
