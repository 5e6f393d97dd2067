package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.config.Selection;
import dev.relay.config.TablesSource;
import dev.relay.event.ChangeEvent;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgLiterals;
import dev.relay.postgres.PgLiterals.Literal;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.PgOutput;
import dev.relay.staging.TableSchemas;
import dev.relay.testing.Db;
import dev.relay.testing.SharedServers;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.PropertyDefaults;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;

/** Random rows go through a real slot and a real COPY, and PostgreSQL judges what Relay decodes from each. */
@PropertyDefaults(tries = 150, edgeCases = EdgeCasesMode.NONE, shrinking = ShrinkingMode.OFF)
class DecodingIT {
    private static Db database;
    private static Database primary;
    private static Connection session;

    @BeforeContainer
    static void connect() throws SQLException {
        database = Db.on(SharedServers.postgres(18));
        database.execute(PgLiterals.OWN_TYPES + "create publication everything for all tables");
        database.execute("select pg_create_logical_replication_slot(current_database(), 'pgoutput')");
        primary = Database.pooled("the primary", PostgresUrl.parse(database.url()), 2, Duration.ofMinutes(1), "");
        session = primary.session();
    }

    @AfterContainer
    static void disconnect() throws SQLException {
        database.execute("select pg_drop_replication_slot(current_database())");
        session.close();
        primary.close();
    }

    @Provide
    Arbitrary<List<Literal>> rows() {
        return Arbitraries.oneOf(PgLiterals.scalars(), PgLiterals.arrays())
                .list()
                .ofMinSize(1)
                .ofMaxSize(12);
    }

    @Property(seed = "20240503")
    void theStreamAndACopyGiveWhatToJsonbGives(@ForAll("rows") List<Literal> row, @ForAll boolean fullIdentity)
            throws SQLException {
        String values = IntStream.range(0, row.size())
                .mapToObj(index ->
                        (index % 5 == 4 ? "null" : Sql.literal(row.get(index).text())) + "::"
                                + row.get(index).type() + " as " + Sql.identifier("c\"é\t" + index))
                .collect(joining(", "));
        Sql.execute(
                session,
                "drop table if exists t; create table t as select 1 as id, " + values
                        + " with no data; alter table t add primary key (id)"
                        + (fullIdentity ? ", replica identity full" : "") + "; insert into t select 1, " + values
                        + "; update t set id = 2");
        TableCatalog catalog = new TableCatalog(primary, new Selection(List.of(), List.of()), "everything");
        SourceTable table = catalog.find(new TableName("public", "t")).orElseThrow();
        Formats formats = new Formats(
                primary,
                new TablesSource(
                        "tables",
                        PostgresUrl.parse(database.url()),
                        List.of(),
                        List.of(),
                        "c",
                        TablesSource.Snapshot.INITIAL,
                        null,
                        List.of()),
                new TableSchemas(primary, "unused"));

        List<ChangeEvent> changes = streamed(formats, table);
        new TableReader(
                        table,
                        new RowFormat(formats.of(table), schema -> 0),
                        unmasked -> unmasked,
                        formats.encoding(),
                        ChangeEvent.Commit.NONE)
                .read(session, null, null)
                .rows()
                .forEach(read -> changes.add(read.change()));

        assertThat(changes.stream().map(change -> change.op().letter() + change.key()))
                .containsExactly("c{\"id\":1}", "d{\"id\":1}", "c{\"id\":2}", "r{\"id\":2}");
        String first = Sql.value(session, "select jsonb_set(to_jsonb(t), '{id}', '1') from t");
        assertThat(normal(changes.get(0).after().json())).isEqualTo(first);
        assertThat(normal(changes.get(1).before().json())).isEqualTo(fullIdentity ? first : "{\"id\": 1}");
        assertThat(normal(changes.get(3).after().json())).isEqualTo(Sql.value(session, "select to_jsonb(t) from t"));
        assertThat(changes.get(2).after().json())
                .isEqualTo(changes.get(3).after().json());
    }

    private static List<ChangeEvent> streamed(Formats formats, SourceTable table) throws SQLException {
        List<ChangeEvent> changes = new ArrayList<>();
        Message.Relation relation = null;
        for (List<String> sent : Sql.rows(session, """
                select encode(data, 'hex') from pg_logical_slot_get_binary_changes(current_database(), null, null, 'proto_version', '1', 'publication_names', 'everything')
                """)) {
            Message message = PgOutput.decode(ByteBuffer.wrap(HexFormat.of().parseHex(sent.get(0))));
            if (message instanceof Message.Relation described) {
                relation = described;
            } else if (message instanceof Message.Row change) {
                new RowFormat(formats.of(relation, table), schema -> 0)
                        .translate(
                                change,
                                relation.fullIdentity() ? RowFormat.OldRow.WHOLE : RowFormat.OldRow.KEY,
                                new ChangeEvent.Commit(1, 1, 1),
                                changes::add);
            }
        }
        return changes;
    }

    private static String normal(byte[] json) throws SQLException {
        return Sql.value(session, "select " + Sql.literal(new String(json, UTF_8)) + "::jsonb");
    }
}
