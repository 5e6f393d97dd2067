package dev.relay.benchmark;

import com.mongodb.client.MongoClient;
import java.util.List;
import java.util.stream.IntStream;
import org.bson.Document;

/** The source of a survey's case. */
interface Origin extends AutoCloseable {
    /** A YAML mapping for each pipeline. */
    List<String> sources();

    /** Writes the rows or documents from one number up to another. */
    void write(int from, int to);

    @Override
    void close();

    static Origin log(Rig rig, Shape shape) {
        return new Tables(new Database(rig.servers.primary()), shape, true);
    }

    /** The key is the primary key, so a key's later rows are updates. */
    static Origin tables(Rig rig, Shape shape) {
        return new Tables(new Database(rig.servers.primary()), shape, false);
    }

    /** Nested orders, in the collection {@code orders} of a database of this name. */
    static Origin mongodb(Rig rig, String database) {
        return new Orders(rig.mongo().url(), rig.mongo().client(), database);
    }

    record Tables(Database database, Shape shape, boolean log) implements Origin {
        public Tables {
            for (int table = 0; table < shape.tables(); table++) {
                database.execute("""
                        create table t%1$d with (autovacuum_enabled = false) as %2$s;
                        alter table t%1$d add primary key (%3$s)
                        """.formatted(table, shape.rows("1, 0"), log ? "id" : "k"));
            }
        }

        @Override
        public List<String> sources() {
            String source = log
                    ? "{type: log, url: \"%s\", table: t%d, key: [k]}"
                    : "{type: tables, url: \"%s\", include: [t%d]}";
            return IntStream.range(0, shape.tables())
                    .mapToObj(table -> source.formatted(database.url(), table))
                    .toList();
        }

        @Override
        public void write(int from, int to) {
            int share = Math.max(1, (to - from) / shape.tables());
            database.execute("set synchronous_commit = off; set plan_cache_mode = force_generic_plan; set jit = off");
            for (int table = 0; table < shape.tables(); table++) {
                int end = table == shape.tables() - 1 ? to : Math.min(to, from + (table + 1) * share);
                int size = Math.min(shape.transactionSize(), share);
                database.execute("""
                        do $$ begin
                          for start in %d .. %d - 1 by %d loop
                            insert into t%d %s %s;
                            commit;
                          end loop;
                        end $$
                        """.formatted(
                                from + table * share,
                                end,
                                size,
                                table,
                                shape.rows("start, least(start + %d, %d) - 1".formatted(size, end)),
                                log ? "" : "on conflict (k) do update set id = excluded.id, body = excluded.body"));
            }
            // Only what is on disk is replicated.
            database.execute("checkpoint");
        }

        @Override
        public void close() {
            database.awaitIdleSlots();
            database.close();
        }
    }

    record Orders(String url, MongoClient client, String database) implements Origin {
        @Override
        public List<String> sources() {
            return List.of("{type: mongodb, url: \"%s\", include: [%s.orders]}".formatted(url, database));
        }

        @Override
        public void write(int from, int to) {
            List<Document> orders = FromMongo.orders(to);
            client.getDatabase(database)
                    .getCollection("orders")
                    .insertMany(IntStream.range(from, to)
                            .mapToObj(number -> orders.get(number).append("mark", "#" + number + "#"))
                            .toList());
        }

        @Override
        public void close() {
            try (client) {
                client.getDatabase(database).drop();
            }
        }
    }
}
