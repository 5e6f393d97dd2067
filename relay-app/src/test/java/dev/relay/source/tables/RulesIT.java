package dev.relay.source.tables;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import dev.relay.testing.Secrets;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Every value that the rules hide holds {@link Secrets#MARK}. */
class RulesIT {
    /** Too large and too random to stay in its row. */
    private static final String LARGE = "(select string_agg(md5(n::text), '') from generate_series(1, 300) n)";

    private final StringBuilder output = new StringBuilder();

    static String pipeline(String maskKey, String rules) {
        return """
                m:
                  source:
                    type: tables
                    url: "$PRIMARY"
                    mask_key: %s
                    tables:
                %s
                  sinks:
                    - {type: kafka, brokers: "$BROKERS", topic: "$TOPIC.{table}"}
                """.formatted(maskKey, rules.indent(6));
    }

    static void createTopics(Rig rig, String... tables) {
        List.of(tables)
                .forEach(table ->
                        rig.kafka.createTopic(rig.topic + "." + table, 1, Map.of("cleanup.policy", "compact")));
    }

    private Result kept(Result result) {
        output.append(result.stdout()).append(result.stderr());
        return result;
    }

    private void assertNothingLeaked(Rig rig, String sent, String... tables) {
        Secrets.assertNeverStaged(rig.staging, sent);
        assertThat(output.toString()).doesNotContain(Secrets.MARK);
        for (String table : tables) {
            assertThat(Mirrors.records(rig, table).toString()).doesNotContain(Secrets.MARK);
        }
    }

    @Test
    void hiddenValuesAndRowsReachNeitherStagingNorSinksByAnyPath() throws IOException {
        try (Rig rig = new Rig(15)) {
            rig.primary.execute(Secrets.HASHED + """
                    create type kind as enum ('SECRET kind');
                    create table person (id int primary key, country text, ssn text default 'SECRET default', kind kind, email text,
                                         phone text, born timestamptz, bio text, cv text, notes text, n int default 0,
                                         shout text generated always as (upper(email)) stored,
                                         digits int generated always as (length(ssn)) stored);
                    create table login (email text primary key, bio text, n int default 0);
                    create table visit (ip text, page text, who text, country text); alter table visit replica identity full;
                    create table old (id int primary key, ssn text, country text); alter table old replica identity full;
                    insert into person (id, country, kind, email, phone, born, bio, cv, notes)
                        select id, case when id % 2 = 0 then 'DE' else 'US' end, 'SECRET kind', 'SECRET é' || id, nullif('SECRET', case when id = 2 then 'SECRET' end),
                               '2001-02-03 04:05+02', case when id in (1, 4) then LARGE when id % 2 = 1 then 'SECRET row' end,
                               'SECRET' || LARGE, case when id in (3, 6) then 'SECRET' || LARGE end
                        from generate_series(1, 8) id;
                    insert into login select 'SECRET' || n, case when n <= 2 then LARGE end from generate_series(1, 1500) n;
                    insert into visit values ('SECRET1', '/', 'SECRET a', 'DE'), ('SECRET2', '/x', null, 'DE'), ('SECRET3', '/', 'SECRET b', 'DE'),
                                             ('SECRET4', '/SECRET', 'x', 'US');
                    insert into old values (1, 'SECRET', 'DE'), (2, 'SECRET', 'SECRET land');
                    """.replace("LARGE", LARGE));
            createTopics(rig, "person", "login", "visit", "old");
            rig.configure(pipeline("pepper", """
                    person:
                      exclude_columns: [ssn, kind, country, notes]
                      mask: {email: hash, phone: redact, born: hash, cv: hash, shout: hash}
                      where: country = 'DE' and coalesce(notes, '') not like '%private' -- a comment
                    login: {mask: {email: hash}}
                    visit: {columns: [page, who], mask: {who: redact}, where: "country = 'DE'"}
                    old: {where: "old.country = 'DE'"}
                    "public.o*": {mask: {ssn: redact}}
                    """));
            kept(rig.relay("setup")).orThrow();
            assertThat(output)
                    .contains("digits of public.person is sent as it is")
                    .doesNotContain("shout");
            Secrets.recordWrites(rig.staging);
            kept(rig.relay("peek", "m")).orThrow();
            rig.primary.execute("""
                    update person set country = 'DE' where id = 1;
                    update person set n = 1 where id in (3, 4, 5, 6);
                    update person set country = 'US' where id = 8;
                    update person set id = 40 where id = 4;
                    delete from person where id = 7;
                    insert into person (id, country, email, bio) values (10, 'DE', 'SECRET', 'hello'), (11, 'US', null, 'SECRET row');
                    update login set n = 1 where email = 'SECRET1';
                    update login set email = 'SECRET moved' where email = 'SECRET2';
                    delete from login where email = 'SECRET3';
                    delete from visit where ip = 'SECRET1';
                    update visit set country = 'US' where page = '/x';
                    update visit set page = '/y', country = 'DE' where ip = 'SECRET4';
                    insert into visit values ('SECRET5', '/', 'SECRET c', 'DE'), ('SECRET6', '/SECRET', 'x', 'US');
                    update old set country = case id when 1 then 'SECRET land' else 'DE' end;
                    """);
            kept(rig.drain()).orThrow();

            assertRuledTables(rig);
            assertThat(Mirrors.records(rig, "person").stream()
                            .filter(record -> record.value() != null)
                            .map(RulesIT::change))
                    .containsExactly("r 2", "r 4", "r 6", "r 8", "c 1", "u 4", "u 6", "d 8", "d 4", "c 40", "c 10");

            kept(rig.relay("backfill", "m")).orThrow();
            assertThat(rig.relay("backfill", "m", "--table", "person", "--dry-run")
                            .stdout())
                    .contains("5 rows");
            kept(rig.drain()).orThrow();
            kept(rig.relay("verify", "m")).orThrow();

            rig.primary.execute("""
                    select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database();
                    update person set country = case id when 2 then 'US' else 'DE' end, bio = 'hi' where id in (2, 5);
                    delete from login where email = 'SECRET4'; update login set n = 2 where email = 'SECRET5';
                    delete from visit where ip = 'SECRET5';
                    """);
            kept(rig.relay("recover", "m")).orThrow();
            kept(rig.drain()).orThrow();
            rig.primary.execute("delete from person where id = 5");
            kept(rig.drain()).orThrow();
            assertRuledTables(rig);
            assertNothingLeaked(rig, "hello", "person", "login", "visit", "old");
        }
    }

    private static String change(Published record) {
        return record.json().get("op").asText() + " " + record.key().replaceAll("\\D", "");
    }

    private static void assertRuledTables(Rig rig) {
        Mirrors.assertHolds(rig, "person", """
                select to_jsonb(t) from (select id, hashed(email) email, case when phone is not null then '***' end phone,
                    hashed(born at time zone 'UTC' || '+00') born, bio, hashed(cv) cv, n, hashed(shout) shout, digits
                    from person where country = 'DE') t""");
        Mirrors.assertHolds(rig, "login", "select to_jsonb(t) from (select hashed(email) email, bio, n from login) t");
        Mirrors.assertHolds(rig, "visit", """
                select to_jsonb(t) from (select page, case when who is not null then '***' end who from visit where country = 'DE') t""");
        Mirrors.assertHolds(
                rig, "old", "select to_jsonb(t) from (select id, '***' ssn, country from old where country = 'DE') t");
    }

    @Test
    @Tag("long")
    void rulesFollowRenamesThatNoProcessSaw() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(Secrets.HASHED + """
                    create table a (id int primary key, ssn text, email text, country text, note text);
                    create table b (id int primary key, gone int, name text, ssn text); alter table b drop gone;
                    create table c (id int primary key, name text, ssn text);
                    create table d (id int primary key, ssn text) partition by range (id);
                    create table part partition of d default; insert into d values (1, 'SECRET');
                    """);
            createTopics(rig, "a", "b", "c", "d", "part", "renamed");
            String rules = """
                    a: {exclude_columns: [ssn], mask: {email: hash}, where: "country = 'DE'"}
                    b: {exclude_columns: [ssn]}
                    c: {columns: [id, name]}
                    d: {exclude_columns: [ssn]}
                    """;
            rig.setUp(pipeline("pepper", rules));
            Secrets.recordWrites(rig.staging);
            rig.primary.execute("""
                    insert into a values (1, 'SECRET', 'SECRET', 'DE', 'hello');
                    alter table a rename ssn to passing; insert into a values (2, 'SECRET', 'SECRET', 'DE');
                    alter table a rename passing to tax_id; alter table a rename email to mail; alter table a rename country to land;
                    insert into a values (3, 'SECRET', 'SECRET', 'DE', null), (4, null, null, 'US', 'SECRET');
                    alter table b rename ssn to passing; insert into b values (1, 'x', 'SECRET'); alter table b drop passing;
                    alter table c rename name to t; alter table c rename ssn to name; alter table c rename t to ssn;
                    alter table c add later text default 'SECRET'; insert into c values (1, 'Ann', 'SECRET');
                    alter table d detach partition part;
                    """);
            kept(rig.drain()).orThrow();
            Mirrors.assertHolds(rig, "b", "select to_jsonb(b) from b");
            Mirrors.assertHolds(rig, "c", "select to_jsonb(t) from (select id, ssn from c) t");
            Mirrors.assertHolds(rig, "part", "select to_jsonb(t) from (select id from part) t");
            String ofA =
                    "select to_jsonb(t) from (select id, hashed(mail) mail, land, note from %s where land = 'DE') t";
            Mirrors.assertHolds(rig, "a", ofA.formatted("a"));

            rig.primary.execute(
                    "alter table a rename to renamed; insert into renamed values (5, 'SECRET', 'SECRET', 'DE')");
            assertThat(kept(rig.relay("setup")).orThrow().stdout()).contains("unchanged");
            kept(rig.relay("recover", "m", "--force")).orThrow();
            kept(rig.drain());
            Mirrors.assertHolds(rig, "renamed", ofA.formatted("renamed"));

            rig.primary.execute("alter table renamed drop land; insert into renamed values (6, null, null, 'SECRET')");
            kept(rig.drain());
            assertThat(rig.problems()).contains("public.renamed is left out: its where fails", "country");
            assertNothingLeaked(rig, "hello", "a", "b", "c", "d", "part", "renamed");
        }
    }

    @Test
    @Tag("long")
    void aTransactionWithMoreLargeValuesThanFitInOneReadArrivesWholeAndInOrder() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute(Secrets.HASHED + """
                    create table a (id int primary key, body text, sent boolean); create table b (like a including all);
                    insert into a select id, id || LARGE, false from generate_series(1, 1100) id; insert into b table a;
                    """.replace("LARGE", LARGE));
            rig.kafka.createTopic(rig.topic, 1, Map.of());
            rig.setUp(pipeline("pepper", "\"*\": {where: sent, mask: {body: hash}}")
                    .replace(".{table}", ""));
            rig.primary.execute("""
                    do $$ begin for n in 1..1100 loop
                        update a set sent = true where id = n; update b set sent = true where id = n;
                    end loop; end $$""");
            rig.drain().orThrow();
            assertThat(rig.published().stream().map(record -> record.json().get("after")))
                    .containsExactlyElementsOf(rig.primary.json("""
                            select to_jsonb(t) from (select id, hashed(body) body, sent from (table a union all table b) both_tables order by id) t"""));
        }
    }

    @Test
    void setupRefusesRulesThatWouldNotDoWhatTheySay() throws IOException {
        try (Rig rig = new Rig()) {
            rig.primary.execute("""
                    create table a (id int primary key, email text, at timestamptz); create table b (id int primary key);
                    create table heir (primary key (id)) inherits (a);
                    """);
            Map.of(
                            "aa: {mask: {email: hash}}", "matches no table",
                            "a: {exclude_columns: [emial]}", "Did you mean \"email\"?",
                            "\"*\": {mask: {emial: redact}}", "none of those tables has",
                            "a: {columns: [email]}", "\"id\", which is in its key",
                            "a: {mask: {id: redact}}", "\"id\", which is in its key",
                            "a: {where: county = 'DE'}", "column \"county\" does not exist",
                            "a: {where: email}", "must be type boolean",
                            "a: {where: at > now()}", "its where reads now",
                            "a: {where: id in (select id from b)}", "its where reads the table public.b")
                    .forEach((rules, message) -> {
                        Result setup = rig.configure(pipeline("pepper", rules)).relay("setup");
                        assertThat(setup.stdout() + setup.stderr()).as(rules).contains(message);
                        assertThat(setup.exitCode()).isEqualTo(1);
                    });
            assertThat(rig.configure(pipeline("", "a: {mask: {email: hash}}"))
                            .relay("setup")
                            .stderr())
                    .contains("needs \"mask_key\"");
            String enriched = pipeline("pepper", "a: {mask: {email: hash}}")
                    + "  enrich: {same: {query: select email from a, match: {email: email}}}\n";
            Result doctor = rig.configure(enriched).relay("doctor");
            assertThat(doctor.stdout() + doctor.stderr())
                    .contains("matches on public.a.email, which is masked", "email of public.heir is sent as it is");
            assertThat(rig.primary.number("select count(*) from pg_publication"))
                    .isZero();
        }
    }
}
