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
        return new Tables(new Database(rig.servers.primary()), shape, true, "");
    }

    /** The key is the primary key, so a key's later rows are updates. */
    static Origin tables(Rig rig, Shape shape) {
        return new Tables(new Database(rig.servers.primary()), shape, false, "");
    }

    /** Like {@link #tables}, with a column of each kind of rule, and a condition that all rows meet. */
    static Origin masked(Rig rig, Shape shape) {
        String rules =
                ", mask_key: %s, tables: {\"public.*\": {mask: {c0: hash}, exclude_columns: [c1], where: id >= 0}}"
                        .formatted("0123456789abcdef".repeat(4));
        return new Tables(new Database(rig.servers.primary()), shape, false, rules);
    }

    static Origin documents(Rig rig, Shape shape) {
        return new Documents(new Database(rig.servers.primary()), shape);
    }

    /** Nested orders, in the collection {@code orders} of a database of this name. */
    static Origin mongodb(Rig rig, String database) {
        return new Orders(rig.mongo().url(), rig.mongo().client(), database);
    }

    /** {@code moreKeys} are added to each source's YAML, each after a comma. */
    record Tables(Database database, Shape shape, boolean log, String moreKeys) implements Origin {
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
                    ? "{type: log, url: \"%s\", table: t%d, key: [k]%s}"
                    : "{type: tables, url: \"%s\", include: [t%d]%s}";
            return IntStream.range(0, shape.tables())
                    .mapToObj(table -> source.formatted(database.url(), table, moreKeys))
                    .toList();
        }

        @Override
        public void write(int from, int to) {
            int share = Math.max(1, (to - from) / shape.tables());
            for (int table = 0; table < shape.tables(); table++) {
                int end = table == shape.tables() - 1 ? to : Math.min(to, from + (table + 1) * share);
                shape.insert(
                        database,
                        "t" + table,
                        from + table * share,
                        end,
                        log ? "" : "on conflict (k) do update set id = excluded.id, body = excluded.body");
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

    /** A document for each key. It embeds that key's rows, and one owner, which all documents share. */
    record Documents(Database database, Shape shape) implements Origin {
        public Documents {
            database.execute("""
                    create table owners as select 1 as id, 'first' as name;
                    alter table owners add primary key (id);
                    create table t0 (id bigint primary key, owner_id int);
                    create table parts as %s;
                    alter table parts add primary key (id);
                    create index on parts (k)
                    """.formatted(shape.rows("1, 0")));
        }

        @Override
        public List<String> sources() {
            return List.of("""
                    {type: documents, url: "%s", table: t0, embed: {owner: {table: owners, match: {owner_id: id}}, \
                    parts: {table: parts, match: {id: k}, many: true}}}""".formatted(database.url()));
        }

        @Override
        public void write(int from, int to) {
            database.execute(
                    "insert into t0 select distinct n %% %d, 1 from generate_series(%d, %d - 1) n on conflict do nothing"
                            .formatted(shape.keys(), from, to));
            shape.insert(database, "parts", from, to, "");
            database.execute("analyze; checkpoint");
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
