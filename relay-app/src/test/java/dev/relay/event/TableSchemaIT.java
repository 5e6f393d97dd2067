package dev.relay.event;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.postgres.PgType;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class TableSchemaIT {
    private static final ObjectMapper JSON =
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    private static final String TABLE = """
            create domain price as numeric(7, 3) not null;
            create type mood as enum ('sad', 'ok');
            create table t (id int primary key, amount numeric(10, 2) not null default 1.5, cost price default 0,
                costs price[], rounded numeric(3, -2)[], code varchar(5), at timestamp(3), span interval(2), mood mood)
            """;

    @Test
    void eachQueuedChangeHasASchemaThatHoldsItsValues() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(TABLE);
            rig.setUp("""
                    m:
                      source: {type: tables, url: "$PRIMARY"}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                    """);
            rig.drain().orThrow();
            String queue = rig.staging.value("select format('%I.%I', queue_schema, queue_table) from relay.pipelines");
            rig.staging.execute("""
                    create table public.queued (relay_seq int8, layout int8);
                    create function public.note() returns trigger language plpgsql
                        as 'begin insert into public.queued values (old.relay_seq, old.layout); return null; end';
                    create trigger note after delete on %s for each row execute function public.note()
                    """.formatted(queue));
            rig.primary.execute("insert into t (id) values (1)");
            rig.primary.execute("alter table t alter amount type numeric(12, 2), alter amount drop not null");
            rig.primary.execute("insert into t (id, amount) values (2, null)");
            rig.primary.execute("update t set amount = 2 where id = 2");
            rig.primary.execute("alter table t alter amount set not null");
            rig.primary.execute("alter type mood add value 'meh' before 'ok'");
            rig.primary.execute("insert into t (id) values (3)");
            rig.drain().orThrow();

            List<TableSchema> schemas = rig
                    .staging
                    .json("select l.layout from queued q join relay.layouts l on l.id = q.layout order by relay_seq")
                    .stream()
                    .map(schema -> JSON.convertValue(schema, TableSchema.class))
                    .toList();
            assertThat(schemas)
                    .map(schema -> describe(schema.columns().get(1)))
                    .containsExactly(
                            "numeric(10,2) not null 1.5",
                            "numeric(12,2) null 1.5",
                            "numeric(12,2) not null 1.5",
                            "numeric(12,2) not null 1.5");
            List<PgType> types =
                    schemas.get(3).columns().stream().map(Column::type).toList();
            assertThat(describe(schemas.get(3).columns().get(2))).isEqualTo("numeric(7,3) not null null");
            assertThat(types.get(3).element().scale()).hasValue(3);
            assertThat(types.get(4).element().scale()).hasValue(-2);
            assertThat(types.get(4).element().precision()).hasValue(3);
            assertThat(types.get(5).length()).hasValue(5);
            assertThat(types.get(6).timePrecision()).hasValue(3);
            assertThat(types.get(7).timePrecision()).hasValue(2);
            assertThat(types.get(8).labels()).containsExactly("sad", "meh", "ok");
            assertThat(rig.published()).as("no snapshot follows").hasSize(4);
        }
    }

    @Test
    void aLogsSchemaOnlyEverAdmitsMore() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(TABLE);
            rig.setUp("""
                    p:
                      source: {type: log, url: "$PRIMARY", table: t, key: [id]}
                      sinks: [{type: kafka, brokers: "$BROKERS", topic: $TOPIC}]
                    """);
            assertThat(describe(recorded(rig).get(1))).isEqualTo("numeric(10,2) not null 1.5");
            rig.start("run");
            rig.primary.execute("""
                    alter table t alter amount type numeric(8, 4), alter amount drop not null, alter amount set default 2,
                        alter code type varchar(2), alter code set not null, alter at type timestamp(5)
                    """);
            eventually(() -> assertThat(recorded(rig))
                    .map(TableSchemaIT::describe)
                    .contains(
                            "numeric(12,4) null 2",
                            "character varying(5) null null",
                            "timestamp(5) without time zone null null"));
        }
    }

    @Test
    void aColumnOfFormatOneHasNoLimits() throws IOException {
        Column column = JSON.readValue("""
                {"name": "n", "position": 1, "formerNames": [], "stagedAs": "numeric",
                 "type": {"oid": 1700, "name": "numeric", "category": "N", "delimiter": ",", "element": null}}
                """, Column.class);
        assertThat(describe(column)).isEqualTo("numeric null null");
        assertThat(column.type().scale()).isEmpty();
    }

    private static List<Column> recorded(Rig rig) throws IOException {
        return List.of(JSON.readValue(rig.staging.value("select columns from relay.pipelines"), Column[].class));
    }

    private static String describe(Column column) {
        return column.type().declaration() + (column.notNull() ? " not null " : " null ") + column.defaultSql();
    }
}
