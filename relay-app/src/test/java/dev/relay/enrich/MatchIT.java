package dev.relay.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.testing.Json;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Each column of the log has a foreign key, which says that its row exists, to a column that is spelled differently. */
class MatchIT {
    private static final List<String> COLUMNS = List.of("folded", "wrapped", "collated", "padded", "felt", "paired");

    private static Rig rig;
    private static JsonNode event;

    @BeforeAll
    static void peek() {
        rig = new Rig(15);
        rig.primary.execute("""
                create schema ext; create extension citext schema ext; create domain email as ext.citext;
                create collation blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
                create type mood as enum ('up'); create domain feeling as mood; create type pair as (a numeric, b ext.citext);
                create table target (n int, folded ext.citext unique, wrapped email unique, collated text collate blind unique,
                                     padded varchar(9) unique, felt feeling, paired pair unique);
                create table notes (owner ext.citext, title ext.citext);
                create table log (id ext.citext primary key, folded ext.citext references target (folded),
                    wrapped email references target (wrapped), collated text collate blind references target (collated),
                    padded char(5) references target (padded), felt feeling, paired pair references target (paired),
                    size int generated always as (length(padded)) stored);
                insert into target values (7, 'Zed', 'A@b', 'Cafe', 'ab', 'up', (1.0, 'X'));
                insert into notes values ('zed', 'B'), ('ZED', 'a'), ('Zed', 'c');
                """);
        StringBuilder enrichments = new StringBuilder();
        COLUMNS.forEach(column ->
                enrichments.append("by_%1$s: {query: select * from target, match: {%1$s: %1$s}}, ".formatted(column)));
        rig.setUp("""
                p:
                  source: {type: log, url: "$PRIMARY", table: log, key: [id]}
                  enrich: {%s notes: {query: select * from notes, match: {folded: owner}, many: true, order_by: [title]}}
                  sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                """.formatted(enrichments));
        rig.primary.execute("insert into log values ('e', 'zED', 'a@B', 'CAFE', 'ab', 'up', (1.00, 'x'))");
        rig.awaitBacklog(1);
        rig.primary.execute(
                "create table archive () inherits (log); insert into archive (id, padded) values ('e', 'wrong')");
        event = Json.parse(rig.relay("peek", "p").orThrow().stdout()).get("value");
    }

    @AfterAll
    static void close() throws IOException {
        rig.close();
    }

    @ParameterizedTest
    @FieldSource("COLUMNS")
    void aMatchFindsTheRowThatPostgresHoldsEqual(String column) {
        assertThat(event.at("/by_" + column + "/n").asInt()).isEqualTo(7);
    }

    @Test
    void anArrayIsInTheOrderOfItsColumnsType() {
        assertThat(event.get("notes").findValuesAsText("title")).containsExactly("a", "B", "c");
    }

    @Test
    void aGeneratedColumnIsNotReadFromATableThatInherits() {
        assertThat(event.get("size").asInt()).isEqualTo(2);
    }
}
