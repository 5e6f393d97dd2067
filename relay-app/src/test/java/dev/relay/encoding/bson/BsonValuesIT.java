package dev.relay.encoding.bson;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import dev.relay.postgres.PgLiterals;
import dev.relay.postgres.PgLiterals.Literal;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import dev.relay.testing.Db;
import dev.relay.testing.Json;
import dev.relay.testing.SharedServers;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.PropertyDefaults;
import net.jqwik.api.Provide;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** PostgreSQL works out, in SQL, the Extended JSON that the type table prescribes for each value. */
@PropertyDefaults(tries = 1_500, edgeCases = EdgeCasesMode.NONE)
class BsonValuesIT {
    private static final Set<String> JSON = Set.of("json", "jsonb", "document");
    private static final Map<String, PgType> TYPES = new HashMap<>();
    private static Handle judge;

    @BeforeContainer
    static void connect() throws SQLException {
        Db database = Db.on(SharedServers.postgres(18));
        database.execute(PgLiterals.OWN_TYPES);
        judge = Jdbi.open(database.connect());
    }

    @AfterContainer
    static void disconnect() throws SQLException {
        judge.getConnection().close();
    }

    @Provide
    Arbitrary<Literal> values() {
        return Arbitraries.oneOf(PgLiterals.scalars(), PgLiterals.arrays())
                .filter(literal -> !literal.type().matches("(blobs|int2vector).*"));
    }

    private static String expected(String type) {
        return switch (type) {
            case "smallint", "integer" -> "json_build_object('$numberInt', v::text)";
            case "bigint" -> "json_build_object('$numberLong', v::text)";
            case "real", "float8" -> "json_build_object('$numberDouble', (v + 0::real)::text)";
            case "numeric", "price" -> """
                    case when length(trim(both '0' from translate(v::text, '-.', ''))) > 34 then to_json(v::text)
                         else json_build_object('$numberDecimal', v::text) end""";
            case "date", "timestamp", "timestamptz", "deadline" -> """
                    case when isfinite(v) then json_build_object('$date', json_build_object('$numberLong',
                         floor(extract(epoch from v) * 1000)::text)) else to_json(v::text) end""";
            case "uuid" -> "json_build_object('$uuid', v)";
            case "bytea" ->
                "json_build_object('$binary', json_build_object('base64', replace(encode(v, 'base64'), e'\\n', ''), 'subType', '00'))";
            case "boolean" -> "to_json(v)";
            default -> "to_json(format('%s', v))";
        };
    }

    @Property(seed = "20240601")
    void aValueGetsTheBsonOfItsType(@ForAll("values") Literal literal) throws SQLException {
        String element = literal.type().replace("[]", "");
        BsonValue value = new BsonValues(false, false)
                .row(row(literal), Map.of("v", type(literal)))
                .get("v");

        if (JSON.contains(element)) {
            assertSameJson(value, Json.parse(ask("select to_jsonb(" + sql(literal) + ")")));
            return;
        }
        String elements = element.equals(literal.type()) ? sql(literal) : "unnest(" + sql(literal) + ")";
        String leaves = ask(
                "select json_build_object('leaves', array(select case when v is not null then %s end from (select %s as v) given))"
                        .formatted(expected(element), elements));
        assertThat(leaves(value))
                .containsExactlyElementsOf(BsonDocument.parse(leaves).getArray("leaves"));
    }

    /** So no two keys share an id, and {@code relay verify} knows each row by its id. */
    @Property(seed = "20240602")
    void anIdGivesItsKeyBack(@ForAll("values") Literal literal, @ForAll boolean textTimestamps) throws SQLException {
        Ids ids = new Ids(List.of("v"), Map.of("v", type(literal)), textTimestamps);
        // Only jsonb can be a key, and its text has no white space at the ends.
        byte[] key = row(new Literal(literal.type().replaceFirst("^json\\b", "jsonb"), literal.text()));

        BsonValue id = ids.of(key);

        assertThat(id.isArray()).isFalse();
        assertThat(ids.key(id)).isEqualTo(new String(key, UTF_8));
    }

    private static Stream<BsonValue> leaves(BsonValue value) {
        return value.isArray() ? value.asArray().stream().flatMap(BsonValuesIT::leaves) : Stream.of(value);
    }

    private static void assertSameJson(BsonValue value, JsonNode json) {
        if (json.isObject()) {
            assertThat(value.asDocument()).hasSize(json.size());
            json.forEachEntry(
                    (name, member) -> assertSameJson(value.asDocument().get(name), member));
        } else if (json.isArray()) {
            assertThat(value.asArray()).hasSize(json.size());
            for (int index = 0; index < json.size(); index++) {
                assertSameJson(value.asArray().get(index), json.get(index));
            }
        } else if (json.isNumber()) {
            BigDecimal exact = json.decimalValue();
            assertThat(value.isString()).isEqualTo(exact.stripTrailingZeros().precision() > 34);
            assertThat(value.isDouble()).isFalse();
            assertThat(new BigDecimal(
                            value.isString()
                                    ? value.asString().getValue()
                                    : value.asNumber().decimal128Value().toString()))
                    .isEqualByComparingTo(exact);
        } else {
            assertThat(value).isEqualTo(BsonDocument.parse("{v: " + json + "}").get("v"));
        }
    }

    /** As capture stages it. */
    private static byte[] row(Literal literal) throws SQLException {
        byte[] text = ask("select format('%s', " + sql(literal) + ")").getBytes(UTF_8);
        JsonBuffer row = new JsonBuffer(16);
        row.append("{\"v\":");
        PgJson.write(type(literal), text, 0, text.length, row);
        row.append('}');
        return row.toBytes();
    }

    private static PgType type(Literal literal) {
        return TYPES.computeIfAbsent(
                literal.type(),
                name -> PgType.load(
                        judge,
                        judge.select("select ?::text::regtype::oid", name)
                                .mapTo(long.class)
                                .one()));
    }

    private static String sql(Literal literal) {
        return Sql.literal(literal.text()) + "::" + literal.type();
    }

    private static String ask(String sql) throws SQLException {
        return Sql.value(judge.getConnection(), sql);
    }
}
