package dev.relay.source.tables;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.config.Selection;
import dev.relay.config.TablesSource;
import dev.relay.event.ChangeEvent;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.TableName;
import dev.relay.sandbox.Postgres;
import dev.relay.sandbox.RelayProcess;
import dev.relay.staging.TableSchemas;
import dev.relay.testing.Db;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Copies of tables that take more than one chunk. */
class CopyIT {
    private static final String KEYS =
            "select 'a' || n as k from generate_series(1, 1500) n union all values ('Zed'), ('B''\\')";

    @Test
    void everyRowIsCopiedAndVerifiedWhateverOrdersItsKey() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create schema ext; create extension citext schema ext; create type pair as (a text, b int);
                    create collation blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
                    create table folded (k ext.citext primary key); insert into folded $KEYS;
                    create table mixed (n int, k ext.citext, m int, primary key (n, k, m));
                    insert into mixed select n, k, m from ($KEYS) keys, generate_series(1, 2) n, generate_series(1, 3) m;
                    create table indexed (k text collate blind not null);
                    create unique index exact on indexed (k collate "C" text_pattern_ops);
                    alter table indexed replica identity using index exact;
                    insert into indexed select k from ($KEYS) keys union all select upper(k) from ($KEYS) keys where k ~ '^a';
                    insert into indexed values ('0');
                    create table paired (k pair primary key); insert into paired select row(k, 1)::pair from ($KEYS) keys;
                    create table heap (n int); alter table heap replica identity full;
                    insert into heap select n % 700 from generate_series(1, 2500) n;
                    create table many (id int primary key) partition by hash (id);
                    do $$ begin for n in 0..39 loop
                        execute format('create table many_%s partition of many for values with (modulus 40, remainder %1$s)', n);
                    end loop; end $$;
                    insert into many select generate_series(1, 3000);
                    """.replace("$KEYS", KEYS));
            List<String> tables = List.of("folded", "mixed", "indexed", "heap", "many");
            Mirrors.setUp(rig, tables);

            rig.drain().orThrow();

            tables.forEach(table -> Mirrors.assertEqual(rig, table));
            Mirrors.assertHolds(rig, "paired", "select json_build_object('k', k::text) from paired");
            assertThat(rig.relay("verify", "m").orThrow().stderr()).contains("compared 20519 rows");
        }
    }

    @Test
    void aCopyThatStandsStillHoldsNoLockAndYieldsItsSnapshot() throws Exception {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table a (id int primary key); insert into a values (1);
                    create table b (id int primary key); insert into b select generate_series(1, 3000)
                    """);
            Mirrors.setUp(rig, List.of("a", "b"));
            rig.staging.execute("""
                    delete from relay.queue_m;
                    create function stall() returns trigger language plpgsql
                        as $$ begin perform pg_advisory_xact_lock(7); return new; end $$;
                    create trigger stall before insert on relay.queue_m for each row when (new.key = '{"id":1500}')
                        execute function stall()
                    """);
            try (Connection stall = rig.staging.begin("select pg_advisory_xact_lock(7)")) {
                RelayProcess backfill = rig.start("backfill", "m");
                eventually(() -> assertThat(
                                rig.staging.number("select count(*) from pg_locks where objid = 7 and not granted"))
                        .isOne());

                rig.primary.execute(
                        "set lock_timeout = '2s'; alter table a add n int default 1; alter table b add n int default 1");
                rig.primary.psql(
                        "\\set ON_ERROR_STOP on\nset lock_timeout = '2s';\ncreate index concurrently on b (n);");

                stall.rollback();
                assertThat(backfill.awaitExit()).as(backfill.log()).isZero();
            }
            rig.drain().orThrow();
            Mirrors.assertEqual(rig, "a");
            Mirrors.assertEqual(rig, "b");
        }
    }

    @Test
    void rowSecurityThatAppearsDuringACopyIsAnErrorAndHidesNoRow() throws SQLException {
        Db db = Db.on(SharedServers.postgres(18));
        db.execute(
                "create table t (id int primary key); insert into t values (1); create role %1$s; grant select on t to %1$s"
                        .formatted(db.name()));
        Database primary = Database.direct("the primary", PostgresUrl.parse(db.url()));
        TableCatalog catalog = new TableCatalog(primary, new Selection(List.of(), List.of()), "unused");
        SourceTable table = catalog.find(new TableName("public", "t")).orElseThrow();
        Formats formats = new Formats(
                primary,
                new TablesSource(
                        "tables",
                        PostgresUrl.parse(db.url()),
                        List.of(),
                        List.of(),
                        "c",
                        TablesSource.Snapshot.INITIAL,
                        null,
                        List.of()),
                new TableSchemas(primary, "unused"));
        TableReader reader = new TableReader(
                table,
                new RowFormat(formats.of(table), schema -> 0),
                unmasked -> unmasked,
                formats.encoding(),
                ChangeEvent.Commit.NONE);

        db.execute("alter table t enable row level security");

        try (Connection reading = db.begin("set role " + db.name())) {
            assertThatThrownBy(() -> reader.read(reading, null, null)).hasMessageContaining("row-level security");
        }
    }

    @Test
    @Tag("long")
    void moreTablesThanTheLockTableHoldsAreSetUp() throws IOException {
        try (Postgres primary = Postgres.start(
                        18,
                        Map.of(
                                "max_locks_per_transaction",
                                "10",
                                "max_connections",
                                "10",
                                "max_wal_senders",
                                "4",
                                "max_worker_processes",
                                "1",
                                "autovacuum_worker_slots",
                                "1",
                                "autovacuum_max_workers",
                                "1"));
                Rig rig = new Rig(primary, SharedServers.postgres(18), SharedServers.kafka())) {
            rig.primary.execute("""
                    do $$ begin for n in 1..700 loop
                        execute format('create table t%s (id int primary key); insert into t%1$s values (1)', n); commit;
                    end loop; end $$""");

            assertThat(rig.configure(Mirrors.PIPELINE).relay("setup").orThrow().stdout())
                    .contains("700 tables are mirrored: 700 rows are queued");
        }
    }

    @Test
    void bytesThatAreNoTextHoldUpOnlyTheirRow() throws IOException {
        try (Rig rig = new Rig()) {
            String name = rig.primary.name() + "_ascii";
            rig.primary.execute("create database " + name + " encoding 'SQL_ASCII' template template0");
            Db ascii = new Db(rig.primary.server(), name);
            ascii.execute("""
                    create table t (k text primary key, "née" text);
                    insert into t values ('copied', E'caf\\351'), ('sound', 'café')
                    """);
            rig.setUp(Mirrors.PIPELINE.replace("$PRIMARY", ascii.url()));
            ascii.execute("insert into t values ('streamed', E'\\351'), (E'\\351', 'x'), ('later', 'é')");

            assertThat(rig.drain().exitCode()).isOne();
            assertThat(
                            rig.staging.column(
                                    "select key || ': ' || substring(error from '^[^,]*,') from relay.dead_letters order by seq"))
                    .containsExactly(
                            "public.t {\"k\":\"copied\"}: the column née has bytes that are not UTF-8 text,",
                            "public.t {\"k\":\"streamed\"}: the column née has bytes that are not UTF-8 text,",
                            "public.t {\"k\":\"\uFFFDE9\"}: the column k has bytes that are not UTF-8 text,");

            ascii.execute(
                    "update t set \"née\" = 'mended' where k in ('copied', 'streamed'); delete from t where k = E'\\351'");
            rig.drain().orThrow();
            Mirrors.assertHolds(rig, "t", """
                    select json_build_object('k', k, 'née', v)
                    from (values ('copied', 'mended'), ('streamed', 'mended'), ('sound', 'café'), ('later', 'é')) t (k, v)""");
            rig.relay("teardown", "m", "--force").orThrow();
        }
    }
}
