package dev.relay.benchmark;

import dev.relay.sandbox.Postgres;

/** The outbox table of Debezium's documentation, in a database of its own, and the numbered rows that fill it. */
final class Outbox implements AutoCloseable {
    static final int KEYS = 50_000;

    static final String AGGREGATE_TYPE = "order";

    static final String COLUMNS = """
            id uuid primary key,
            aggregatetype varchar(255) not null,
            aggregateid varchar(255) not null,
            type varchar(255) not null,
            payload jsonb""";

    final Database database;
    private final Payload payload;

    Outbox(Postgres primary) {
        this(primary, Payload.ORDER);
    }

    Outbox(Postgres primary, Payload payload) {
        this.payload = payload;
        database = new Database(primary);
        // A vacuum of freshly loaded rows would slow whichever contender it happened to meet.
        database.execute("create table outbox (" + COLUMNS + ") with (autovacuum_enabled = false)");
        database.execute("create publication peers for table outbox");
    }

    /** A query for the rows from one number to another. Ids are scattered like random ones, and end in the number. */
    String rows(String first, String last) {
        return """
                select (left(hash, 24) || lpad(to_hex(n), 8, '0'))::uuid as id,
                       '%s' as aggregatetype,
                       (n %% %d)::text as aggregateid,
                       'OrderPlaced' as type,
                       ('{"n": "' || lpad(n::text, 10, '0') || '", ' || %s || '}')::jsonb as payload
                from generate_series(%s, %s) n, md5(n::text) hash
                """.formatted(AGGREGATE_TYPE, KEYS, payload.members, first, last);
    }

    static int numberOf(String id) {
        return Integer.parseInt(id, id.length() - 8, id.length(), 16);
    }

    /** Writes rows 0 to {@code count - 1}, and returns an LSN inside the last transaction. */
    String load(int count, int transactionSize) {
        database.execute("""
                create procedure load(count int, size int, inout lsn pg_lsn) language plpgsql as $$
                begin
                  for start in 0 .. count - 1 by size loop
                    commit;
                    insert into outbox %s;
                  end loop;
                  lsn := pg_current_wal_insert_lsn();
                end $$;
                set synchronous_commit = off;
                set plan_cache_mode = force_generic_plan
                """.formatted(rows("start", "least(start + size, count) - 1")));
        return database.value("call load(%d, %d, null)".formatted(count, transactionSize));
    }

    @Override
    public void close() {
        database.awaitIdleSlots();
        database.close();
    }
}
