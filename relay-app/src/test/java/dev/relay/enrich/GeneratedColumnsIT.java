package dev.relay.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.config.Pipeline;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.event.JsonRow;
import dev.relay.event.PendingEvent;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.SharedServers;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** The generated columns of one staged insert into the table {@code t}, with no pipeline around it. */
class GeneratedColumnsIT {
    private final Db db = Db.on(SharedServers.postgres(15));
    private final Database primary = Database.direct("the primary", PostgresUrl.parse(db.url()));

    @Test
    void aKeylessRowsAreComputedEvenAfterItHasGone() {
        db.execute("""
                create table t (n numeric, "Word" text collate "und-x-icu", doc jsonb, tags int[],
                    third numeric(5, 2) generated always as (n / 3) stored,
                    early boolean generated always as ("Word" < 'B') stored,
                    has boolean generated always as (doc ? 'a') stored,
                    size int generated always as (cardinality(tags)) stored, fixed int generated always as (7) stored);
                insert into t values (1, 'a', '{"a": 1}', null)
                """);
        TableSchema schema = schema(db.number("select 't'::regclass::oid"), TableSchema.ROW_KEY);
        String generated = db.value("select to_jsonb(t) - '{n,Word,doc,tags}'::text[] from t");
        db.execute("delete from t");

        assertThat(Json.parse(members(schema, "{\"n\":1,\"Word\":\"a\",\"doc\":{\"a\": 1},\"tags\":null}")))
                .isEqualTo(Json.parse(generated));
    }

    @Test
    void aSchemaThatWasStoredWithoutAnOidGoesByTheTablesName() {
        db.execute(
                "create table t (id int primary key, twice int generated always as (id * 2) stored); insert into t values (4)");

        assertThat(members(schema(0, "id"), "{\"id\":4}")).isEqualTo("{\"twice\":8}");
    }

    private TableSchema schema(long oid, String key) {
        List<Column> columns = primary.query(handle -> handle.select(
                        "select attname, atttypid, attgenerated <> '' from pg_attribute where attrelid = 't'::regclass and attnum > 0")
                .map((row, context) ->
                        Column.of(row.getString(1), 1, PgType.load(handle, row.getLong(2)), row.getBoolean(3)))
                .list());
        return new TableSchema("c", "d", new TableName("public", "t"), oid, columns, List.of(key));
    }

    private String members(TableSchema schema, String row) {
        ChangeEvent change = ChangeEvent.of(
                ChangeEvent.Op.CREATE,
                schema,
                row,
                null,
                new JsonRow(schema, row.getBytes(UTF_8)),
                ChangeEvent.Commit.NONE);
        PendingEvent event = new PendingEvent(change, row.length());
        Pipeline pipeline = new Pipeline("p", null, null, null, List.of(), List.of(), 0, Duration.ZERO);
        Enricher.ofTables(primary, pipeline).enrich(List.of(event), 1 << 20, events -> {}, () -> {});
        return event.current().fields().stream()
                .map(field -> '"' + field.slot().name() + "\":" + new String(field.json(), UTF_8))
                .collect(Collectors.joining(",", "{", "}"));
    }
}
