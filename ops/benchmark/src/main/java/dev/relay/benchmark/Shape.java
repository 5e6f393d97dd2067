package dev.relay.benchmark;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.IntStream;

/** The rows of a survey's case. Row n has the text {@code #n#}, by which it is found in any sink. */
record Shape(int bodyBytes, int columns, int keys, int transactionSize, int tables) {
    /** Rows of about 500 bytes. */
    static final Shape USUAL = new Shape(470, 5, 50_000, 10, 1);

    /** As the number of keys, or the size of a transaction: as many as there are rows. */
    static final int ALL = Integer.MAX_VALUE;

    /** What follows the id, the key and the body, in turn. */
    private static final List<String> VALUES = List.of(
            "n * 0.01", "now() - n * interval '1 ms'", "'text ' || n", "n", "n % 2 = 0", "jsonb_build_object('n', n)");

    Shape withBody(int bytes) {
        return new Shape(bytes, columns, keys, transactionSize, tables);
    }

    Shape withColumns(int count) {
        return new Shape(bodyBytes, count, keys, transactionSize, tables);
    }

    Shape withKeys(int count) {
        return new Shape(bodyBytes, columns, count, transactionSize, tables);
    }

    Shape withTransactionsOf(int rows) {
        return new Shape(bodyBytes, columns, keys, rows, tables);
    }

    /** The rows are dealt between so many tables, each with a pipeline of its own. */
    Shape withTables(int count) {
        return new Shape(bodyBytes, columns, keys, transactionSize, count);
    }

    /** Writes the rows from one number up to another. {@code onConflict} ends each statement. */
    void insert(Database database, String table, int from, int to, String onConflict) {
        int size = Math.max(1, Math.min(transactionSize, to - from));
        database.execute("set synchronous_commit = off; set plan_cache_mode = force_generic_plan; set jit = off");
        database.execute("""
                do $$ begin
                  for start in %d .. %d - 1 by %d loop
                    insert into %s %s %s;
                    commit;
                  end loop;
                end $$
                """.formatted(
                from, to, size, table, rows("start, least(start + %d, %d) - 1".formatted(size, to)), onConflict));
    }

    /** A query for the rows whose numbers a series gives. The body is hashes, so that PostgreSQL cannot compress it. */
    String rows(String series) {
        String further = IntStream.range(0, columns - 3)
                .mapToObj(column -> VALUES.get(column % VALUES.size()) + " as c" + column)
                .collect(joining(", "));
        return """
                select n::bigint as id, (n %% %d)::bigint as k,
                       left('#' || n || '#' || (select string_agg(encode(sha512(int8send(n * 10000::bigint + i)), 'hex'), '')
                                                from generate_series(0, %d / 128) i), %2$d) as body, %s
                from generate_series(%s) n
                """.formatted(keys, bodyBytes, further, series);
    }
}
