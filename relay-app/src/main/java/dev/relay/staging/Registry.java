package dev.relay.staging;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.event.Column;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.apache.commons.io.function.Uncheck;

/** Reads and changes {@code relay.pipelines}. */
public record Registry(Database staging) {
    static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    /** Empty before the first setup. */
    public List<Registration> all() {
        return new Migrations(staging).version() == 0
                ? List.of()
                : staging.list("select * from relay.pipelines order by name", Registry::read);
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
        return staging.find("select * from relay.pipelines where name = ?", Registry::read, pipeline);
    }

    /** Fits the queue to each list of columns, and records the last. Does nothing if the pipeline has changed since it was read. */
    public void setColumns(Registration seen, List<List<Column>> inTurn) {
        staging.transaction(handle -> {
            String revision = "select revision from relay.pipelines where name = ? for no key update";
            if (staging.one(revision, long.class, seen.name()) == seen.revision()) {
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
        String sql = """
                update relay.pipelines set gap = coalesce(gap, ?)
                where name = ? and revision = ? and primary_timeline = ? and staging_identity = ?""";
        String identity = seen.identity().stagingIdentity();
        return staging.update(sql, cause, seen.name(), seen.revision(), seen.primaryTimeline(), identity) > 0;
    }

    public void recordMembership(Registration seen, String membership) {
        String sql = "update relay.pipelines set membership = ? where name = ? and revision = ?";
        staging.update(sql, membership, seen.name(), seen.revision());
    }

    private static Registration read(ResultSet row) throws SQLException {
        return new Registration(
                row.getString("name"),
                new Definition(row.getString("definition")),
                new QueueTable(
                        new TableName(row.getString("queue_schema"), row.getString("queue_table")),
                        row.getString("capture")),
                List.of(parse(row.getString("columns"), Column[].class)),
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
    }

    static <T> T parse(String json, Class<T> type) {
        return Uncheck.get(() -> JSON.readValue(json, type));
    }
}
