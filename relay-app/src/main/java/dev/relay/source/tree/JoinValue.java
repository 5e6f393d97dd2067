package dev.relay.source.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.JsonValue;
import dev.relay.failure.Failure;
import dev.relay.postgres.PgType;
import dev.relay.source.tree.Level.Attribute;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reduces the values of a join's columns to a number. Values that the primary holds equal get the same one, whatever
 * their types. Others may too, which only sends a document in vain, since a link's digest tells them apart.
 */
final class JoinValue {
    private static final Pattern MIDNIGHT_AND_ZONE = Pattern.compile("T00:00:00(?![.\\d])|\\+00:00");

    private JoinValue() {}

    /** The types whose values can be compared with each other here. */
    private enum Family {
        NUMBER,
        TEXT,
        MOMENT,
        /** Equal values are always spelled alike. Both sides must have the same type. */
        EXACT
    }

    private static @Nullable Family family(PgType type) {
        return switch (type.kind()) {
            case INTEGER, NUMERIC -> Family.NUMBER;
            case DATE, TIMESTAMP, TIMESTAMPTZ -> Family.MOMENT;
            case BOOLEAN, UUID, BYTEA -> Family.EXACT;
            case TEXT -> type.category() == 'S' ? Family.TEXT : type.category() == 'E' ? Family.EXACT : null;
            default -> null;
        };
    }

    static void requireComparable(Attribute above, Attribute own, String setting) {
        for (Attribute column : List.of(above, own)) {
            String named = setting + " names the column " + column.name();
            if (column.computed()) {
                throw Failure.needsPerson(named + ", which is generated, and replication does not send it. Match on the"
                        + " columns that it is computed from.");
            }
            if (family(column.type()) == null || !column.deterministic()) {
                throw Failure.needsPerson(named + ", whose "
                        + (column.deterministic() ? "type " + column.type().name() : "collation")
                        + " lets equal values be written differently. Match on integers, numerics, text, UUIDs, enums,"
                        + " booleans, bytes, dates or timestamps.");
            }
        }
        Family family = family(own.type());
        if (family != family(above.type())
                || (family == Family.EXACT && own.type().oid() != above.type().oid())) {
            throw Failure.needsPerson(
                    setting + " compares " + above.name() + " (" + above.type().name() + ") with " + own.name() + " ("
                            + own.type().name() + "), which PostgreSQL cannot do. Give them one type.");
        }
    }

    /** Of the text types, those of extensions such as {@code citext} may ignore case. */
    static boolean foldsCase(Level.Join join) {
        return family(join.own().type()) == Family.TEXT
                && Math.max(join.own().type().oid(), join.above().type().oid()) >= 10_000;
    }

    /** Null if a value is NULL or absent, so that the row joins no other. */
    static @Nullable Long of(List<Level.Join> joins, List<@Nullable JsonValue> values) {
        long combined = 0;
        for (int index = 0; index < joins.size(); index++) {
            JsonValue value = values.get(index);
            if (value == null || value.isNull()) {
                return null;
            }
            // One integer stays itself, so that neighbours in the table are neighbours in staging's index.
            combined = combined * 0x9E3779B97F4A7C15L + of(joins.get(index), value);
        }
        return combined;
    }

    private static long of(Level.Join join, JsonValue value) {
        Family family = requireNonNull(family(join.own().type()));
        String text = value.text();
        // A row from before a change of type may have any value.
        if (family == Family.NUMBER && isNumber(value)) {
            BigDecimal number = new BigDecimal(text).stripTrailingZeros();
            return number.scale() <= 0 ? number.longValue() : hash(number.toPlainString());
        }
        return hash(
                switch (family) {
                    case MOMENT -> MIDNIGHT_AND_ZONE.matcher(text).replaceAll("");
                    // The padding of a char(n) is no part of its value.
                    case TEXT -> (foldsCase(join) ? folded(text) : text).stripTrailing();
                    default -> text;
                });
    }

    static boolean isNumber(JsonValue value) {
        byte first = value.json()[value.from()];
        return first == '-' || (first >= '0' && first <= '9');
    }

    /** Joins at least the letters that any locale's lower case does, the Turkish ones too. */
    private static String folded(String text) {
        return text.toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT).replace("\u0307", "");
    }

    private static long hash(String text) {
        UUID hash = UUID.nameUUIDFromBytes(text.getBytes(UTF_8));
        return hash.getMostSignificantBits() ^ hash.getLeastSignificantBits();
    }
}
