package dev.relay.event;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.relay.config.Mask;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A source column, as the queue knows it. Staging stores this record as JSON.
 *
 * @param position its {@code attnum} on the primary, which a rename keeps; 0 once it is dropped
 * @param formerNames newest first; rows staged before a rename hold the value under one of these
 * @param generated it is read from the primary, unless the row has brought it along
 * @param streamed it is generated, and replication sends it all the same, as PostgreSQL 18 can
 * @param withheld it never reaches a sink, whatever it is renamed to
 * @param addedAfter rows up to this {@code relay_seq} were staged before it existed
 * @param notNull no new row under this schema has a NULL in it. A row may still lack it, as an old row or a TOAST value does.
 * @param defaultSql its default, as PostgreSQL prints it: {@code 'new'::text}, {@code now()}. A column of a domain
 *     has none here, as in Debezium's schemas.
 * @param mask what sinks get in place of its values, whatever it is renamed to
 */
public record Column(
        String name,
        int position,
        PgType type,
        List<String> formerNames,
        boolean generated,
        boolean streamed,
        boolean withheld,
        long addedAfter,
        boolean notNull,
        @Nullable String defaultSql,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Mask mask) {

    /**
     * Those two from a row of {@code pg_attribute} called {@code a}. Given the table's OID, {@code pg_get_expr} would
     * lock the table.
     */
    public static final String CONSTRAINTS_SQL = """
            a.attnotnull or (select typnotnull from pg_type where oid = a.atttypid) as not_null,
            (select pg_get_expr(adbin, 0) from pg_attrdef
             where adrelid = a.attrelid and adnum = a.attnum and a.attgenerated = ''
               and (select typtype <> 'd' from pg_type where oid = a.atttypid)) as default_sql
            """;

    public static Column of(String name, int position, PgType type, boolean generated) {
        return new Column(name, position, type, List.of(), generated, false, false, 0, false, null, null);
    }

    /** A narrower type in the queue would round or cut values without a word once the primary widens the column. */
    @JsonProperty(access = JsonProperty.Access.READ_ONLY)
    public String stagedAs() {
        return switch (type.kind()) {
            case INTEGER -> "bigint";
            case NUMERIC -> "numeric";
            case UUID -> "uuid";
            case BOOLEAN -> "boolean";
            default -> "text";
        };
    }

    public boolean dropped() {
        return position == 0;
    }

    /** Whether replication sends its values. */
    public boolean replicated() {
        return !dropped() && (!generated || streamed);
    }

    /** Its name, then its former ones. */
    public List<String> names() {
        return Stream.concat(Stream.of(name), formerNames.stream()).toList();
    }

    public Column withPosition(int value) {
        return new Column(
                name, value, type, formerNames, generated, streamed, withheld, addedAfter, notNull, defaultSql, mask);
    }

    public Column withFormerNames(List<String> value) {
        return new Column(
                name, position, type, value, generated, streamed, withheld, addedAfter, notNull, defaultSql, mask);
    }

    public Column withStreamed(boolean value) {
        return new Column(
                name, position, type, formerNames, generated, value, withheld, addedAfter, notNull, defaultSql, mask);
    }

    public Column withWithheld(boolean value) {
        return new Column(
                name, position, type, formerNames, generated, streamed, value, addedAfter, notNull, defaultSql, mask);
    }

    public Column withAddedAfter(long value) {
        return new Column(
                name, position, type, formerNames, generated, streamed, withheld, value, notNull, defaultSql, mask);
    }

    public Column withType(PgType value) {
        return new Column(
                name,
                position,
                value,
                formerNames,
                generated,
                streamed,
                withheld,
                addedAfter,
                notNull,
                defaultSql,
                mask);
    }

    public Column withNotNull(boolean value) {
        return new Column(
                name, position, type, formerNames, generated, streamed, withheld, addedAfter, value, defaultSql, mask);
    }

    public Column withDefault(@Nullable String value) {
        return new Column(
                name, position, type, formerNames, generated, streamed, withheld, addedAfter, notNull, value, mask);
    }

    public Column withMask(@Nullable Mask value) {
        return new Column(
                name,
                position,
                type,
                formerNames,
                generated,
                streamed,
                withheld,
                addedAfter,
                notNull,
                defaultSql,
                value);
    }

    /** As sinks see it. A masked column is text, and its default would be one of its values. */
    public Column published() {
        return mask == null ? this : withType(PgType.TEXT).withDefault(null);
    }

    /** Where a name from the configuration points: at that name, else a former one, else the name as SQL reads it. */
    public static Optional<Integer> find(List<Column> columns, String name) {
        return Stream.of(name, TableName.unquote(name))
                .flatMap(spelling -> IntStream.range(0, columns.size())
                        .filter(index -> columns.get(index).names().contains(spelling))
                        .boxed())
                .findFirst();
    }
}
