package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.oplog.SqlServer;
import java.sql.SQLException;
import java.util.List;
import org.bson.BsonString;
import org.junit.jupiter.api.Test;

class SqlIndexesIT extends Mirroring {
    /** Each as its table and columns, with "unique" or "hash" where that applies. */
    private List<String> built() {
        return warehouse.query(warehouse.isPostgres() ? """
                select regexp_replace(indexdef, 'CREATE (UNIQUE )?INDEX .* ON shop.(\\S+) USING (?:btree |(hash ))', '\\1\\2 \\3')
                from pg_indexes where schemaname = 'shop' and indexname !~ '_pkey$'""" : """
                select concat(if(max(non_unique), '', 'UNIQUE '), table_name, ' (',
                              group_concat(column_name, if(collation = 'D', ' DESC', '') order by seq_in_index separator ', '), ')')
                from information_schema.statistics where table_schema = 'shop' and index_name <> 'PRIMARY'
                group by table_name, index_name""");
    }

    @Test
    void indexesFollowTheSourceAndTheRestAreNoted() {
        write(indexes(
                "three:{name: 1, 'address.city': 1, cuisine: -1, stars: -1}",
                "scores:{'grades.score': -1}",
                "tags:{tags: 1}",
                "across:{stars: 1, 'grades.score': 1}",
                "words:{_fts: 'text', _ftsx: 1}",
                "place:{at: '2dsphere'}",
                "later:{later: 1}"));
        assertThat(built()).isEmpty();
        String same = "name: 'n', address: {city: 'c'}, cuisine: 'k', stars: 3, grades: [{score: 1}], tags: ['t']}";
        write(put("{_id: 'a', " + same), put("{_id: 'b', " + same));
        assertThat(built())
                .containsExactlyInAnyOrder(
                        "item (name, address__city, cuisine DESC, stars DESC)",
                        "item__grades (score DESC)",
                        "item__tags (value)",
                        "item (stars)");
        assertThat(destination.notes())
                .containsExactly(
                        "the index \"words\" of \"shop.item\" is a text, geospatial or wildcard index, which SQL cannot express.",
                        "the index \"place\" of \"shop.item\" is a text, geospatial or wildcard index, which SQL cannot express.",
                        "the index \"across\" of \"shop.item\" covers only stars, since its next field has no column in shop.item or is past the 16th.",
                        "the index \"later\" of \"shop.item\" waits for its first field to have a column.");

        warehouse.run("create index analysts_own on shop.item (stars, _id)");
        write(open(destination), List.of(indexes("three:{stars: -1, name: 1}", "tags:{tags: 1}")));
        assertThat(built())
                .containsExactlyInAnyOrder("item (stars DESC, name)", "item__tags (value)", "item (stars, _id)");
        assertThat(destination.notes()).isEmpty();
    }

    @Test
    void aValueTooLongForAnIndexArrivesAndTheIndexGivesWay() {
        write(put("{_id: 'a', s: 'x', n: 1}"), indexes("s:{s: 1}", "ns:{n: 1, s: 1}"));
        write(put(document("b").append("s", new BsonString(noise(1, 2048)))));
        assertThat(built()).containsExactlyInAnyOrder("item (s)", "item (n, s)");

        write(open(destination), List.of(put(document("c").append("s", new BsonString(noise(2, 50_000))))));
        assertThat(warehouse.query("select length(s) from shop.item order by _id"))
                .containsExactly("1", "2048", "50000");
        if (warehouse.isPostgres()) {
            assertThat(built()).containsExactlyInAnyOrder("item hash (s)", "item (n)");
            assertThat(destination.notes()).hasSize(2).allMatch(note -> note.contains("B-tree"));
        } else {
            assertThat(built()).containsExactlyInAnyOrder("item (s)", "item (n, s)");
        }
    }

    @Test
    void anIndexThatCannotBeBuiltNowStopsNoDataAndIsBuiltLater() throws SQLException {
        write(put("{_id: 'a', n: 1}"));
        SqlServer other = warehouse.connect();
        try (var session = other.connection()) {
            session.setAutoCommit(false);
            other.run("update shop.item set n = n where _id = 'a'");
            write(indexes("n:{n: 1}"));
            assertThat(destination.notes()).singleElement().asString().contains("is not built yet");
            write(put("{_id: 'b', n: 2}"));
            assertThat(built()).isEmpty();
            session.rollback();
        }
        write(open(destination), List.of(put("{_id: 'c', n: 3}")));
        assertThat(built()).containsExactly("item (n)");
        assertThat(warehouse.query("select _id from shop.item")).hasSize(3);
    }

    @Test
    void anIndexThatCannotBeDroppedNowStopsNoDataAndIsDroppedLater() throws SQLException {
        write(put("{_id: 'a', n: 1, s: 'x'}"), indexes("n:{n: 1}", "s:{s: 1}"));
        SqlServer analyst = warehouse.connect();
        try (var session = analyst.connection()) {
            session.setAutoCommit(false);
            analyst.query("select n from shop.item");

            write(indexes(), put("{_id: 'b', n: 2}"));
            write(put("{_id: 'c', n: 3}"));

            assertThat(warehouse.query("select _id from shop.item")).hasSize(3);
            assertThat(built()).hasSize(2);
            assertThat(destination.notes()).hasSize(2).allMatch(note -> note.contains("no longer wanted"));
            session.rollback();
        }

        // The index that lingers on s would refuse this value.
        write(open(destination), List.of(put(document("d").append("s", new BsonString(noise(1, 50_000))))));
        assertThat(built()).isEmpty();
        assertThat(destination.notes()).isEmpty();
    }
}
