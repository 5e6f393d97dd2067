package dev.relay.event;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.relay.postgres.PgType;
import dev.relay.postgres.TableName;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A source column, as the queue knows it. Staging stores this record as JSON.
 *
 * @param position its {@code attnum} on the primary, which a rename keeps; 0 once it is dropped
 * @param formerNames newest first; rows staged before a rename hold the value under one of these
 * @param generated it is read from the primary, unless the row has brought it along
 * @param streamed it is generated, and replication sends it all the same, as PostgreSQL 18 can
 * @param withheld it never reaches a sink, whatever it is renamed to
 * @param addedAfter rows up to this {@code relay_seq} were staged before it existed
 */
public record Column(
        String name,
        int position,
        PgType type,
        List<String> formerNames,
        boolean generated,
        boolean streamed,
        boolean withheld,
        long addedAfter) {

    public static Column of(String name, int position, PgType type, boolean generated) {
        return new Column(name, position, type, List.of(), generated, false, false, 0);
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
        return new Column(name, value, type, formerNames, generated, streamed, withheld, addedAfter);
    }

    public Column withFormerNames(List<String> value) {
        return new Column(name, position, type, value, generated, streamed, withheld, addedAfter);
    }

    public Column withStreamed(boolean value) {
        return new Column(name, position, type, formerNames, generated, value, withheld, addedAfter);
    }

    public Column withWithheld(boolean value) {
        return new Column(name, position, type, formerNames, generated, streamed, value, addedAfter);
    }

    public Column withAddedAfter(long value) {
        return new Column(name, position, type, formerNames, generated, streamed, withheld, value);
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
