package dev.relay.staging;

import static java.util.stream.Collectors.toMap;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import java.util.Map;

/** One mirror's rows of {@code relay.stores}. A database that has not had every change must not pass for the mirror. */
public record Stores(Database staging, String pipeline) {
    /** By sink. One that no worker has reached yet has none. */
    public Map<String, String> recorded() {
        return staging.query(
                handle -> handle.select("select sink, store from relay.stores where pipeline = ?", pipeline)
                        .map((row, context) -> Map.entry(row.getString(1), row.getString(2)))
                        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    /** For a worker that has reached a sink. Records the first store that is seen, and refuses any other. */
    public void require(String sink, String store, long revision) {
        staging.query(handle -> handle.execute(
                "insert into relay.stores select name, ?, ? from relay.pipelines where name = ? and revision = ? for share on conflict do nothing",
                sink,
                store,
                pipeline,
                revision));
        if (!recorded().getOrDefault(sink, store).equals(store)) {
            throw Failure.needsPerson(
                    "sink " + sink + " is not the database that this mirror has been written to, or has been wiped."
                            + " Correct its url or, to copy everything there, run relay setup.");
        }
    }

    /** Leaves these sinks with these stores, and all others with none. */
    public String replaceSql(Map<String, String> stores) {
        StringBuilder sql =
                new StringBuilder("delete from relay.stores where pipeline = %s;\n".formatted(Sql.literal(pipeline)));
        stores.forEach((sink, store) -> sql.append("insert into relay.stores values (%s, %s, %s);\n"
                .formatted(Sql.literal(pipeline), Sql.literal(sink), Sql.literal(store))));
        return sql.toString();
    }
}
