package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.io.UncheckedIOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jdbi.v3.core.Handle;

/** Reads and changes {@code relay.pipelines}. */
public final class Registry {
    static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    private final Database staging;

    public Registry(Database staging) {
        this.staging = staging;
    }

    /** Empty before the first setup. */
    public List<Registration> all() {
        return new Migrations(staging).version() == 0
                ? List.of()
                : staging.list("select * from relay.pipelines order by name", row -> read(row));
    }

    public Optional<Registration> find(String pipeline) {
        return new Migrations(staging).version() == 0 ? Optional.empty() : select(pipeline);
    }

    /** Empty unless the pipeline is set up as in this file. For watchers, which leave it to the workers to say so. */
    public Optional<Registration> findAgreeing(Pipeline pipeline) {
        return find(pipeline.name())
                .filter(found ->
                        found.definition().changesTo(Definition.of(pipeline)).isEmpty());
    }

    public Registration get(String pipeline) {
        new Migrations(staging).requireCurrent();
        return reread(pipeline);
    }

    /** Like {@link #get}, for a caller that has already seen staging's format. */
    public Registration reread(String pipeline) {
        return select(pipeline)
                .orElseThrow(
                        () -> Failure.needsPerson("the pipeline is not set up in " + staging + ". Run relay setup."));
    }

    private Optional<Registration> select(String pipeline) {
        return staging.query(handle -> select(handle, pipeline));
    }

    /** For a caller that is in a transaction. */
    public static Optional<Registration> select(Handle staging, String pipeline) {
        return staging.select("select * from relay.pipelines where name = ?", pipeline)
                .map((row, context) -> read(row))
                .findOne();
    }

    /** Fits the queue to each list of columns, and records the last. Does nothing if the pipeline has changed since it was read. */
    public void setColumns(Registration seen, List<List<Column>> inTurn) {
        staging.transaction(handle -> {
            long revision = handle.select(
                            "select revision from relay.pipelines where name = ? for no key update", seen.name())
                    .mapTo(long.class)
                    .one();
            if (revision == seen.revision()) {
                Sql.execute(
                        handle.getConnection(),
                        inTurn.stream()
                                .map(columns -> setColumnsSql(seen.name(), columns))
                                .collect(joining()));
            }
        });
    }

    public static String setColumnsSql(String pipeline, List<Column> columns) {
        return "select relay.set_columns(%s, %s);\n"
                .formatted(
                        Sql.literal(pipeline),
                        Sql.literal(JSON.valueToTree(columns).toString()));
    }

    /** Keeps the first cause. Returns false if the pipeline has changed since it was read, as in a recover or a switchover. */
    public boolean recordGap(Registration seen, String cause) {
        return staging.update(
                        """
                update relay.pipelines set gap = coalesce(gap, ?)
                where name = ? and revision = ? and primary_timeline = ? and staging_identity = ?
                """,
                        cause,
                        seen.name(),
                        seen.revision(),
                        seen.identity().primaryTimeline(),
                        seen.identity().stagingIdentity())
                > 0;
    }

    public void recordMembership(Registration seen, String membership) {
        staging.update(
                "update relay.pipelines set membership = ? where name = ? and revision = ?",
                membership,
                seen.name(),
                seen.revision());
    }

    private static Registration read(ResultSet row) throws SQLException {
        try {
            return new Registration(
                    row.getString("name"),
                    new Definition(row.getString("definition")),
                    new QueueTable(
                            new TableName(row.getString("queue_schema"), row.getString("queue_table")),
                            row.getString("capture")),
                    List.of(JSON.readValue(row.getString("columns"), Column[].class)),
                    List.of((String[]) row.getArray("id_columns").getArray()),
                    row.getLong("revision"),
                    new Registration.SourceIdentity(
                            row.getString("primary_identity"),
                            row.getString("primary_timeline"),
                            row.getString("staging_identity"),
                            row.getLong("source_oid"),
                            row.getLong("queue_oid"),
                            row.getString("membership")),
                    row.getObject("delivered_xid", Long.class),
                    row.getLong("primary_lsn"),
                    row.getLong("witness"),
                    row.getString("gap"));
        } catch (JsonProcessingException damaged) {
            throw new UncheckedIOException(damaged);
        }
    }
}
