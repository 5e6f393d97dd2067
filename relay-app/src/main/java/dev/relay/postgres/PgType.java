package dev.relay.postgres;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * A column's type, with domains resolved to what they stand on.
 *
 * @param name as a cast wrote it when it was loaded, without length or precision. Unless the type is built in, a stored
 *     name may fail after a rename or under another search path, so SQL for the primary must load it afresh.
 * @param category the catalog's {@code typcategory}
 * @param delimiter what separates this type's values inside an array
 * @param element the elements' type, for an array
 * @param modifier the {@code typmod} of the column or its domain; -1 for none
 * @param declaration the name with the modifier, such as {@code numeric(10,2)[]}
 * @param catalogName the catalog's {@code typname}, which has no schema: {@code int4}, {@code hstore}. It is empty in
 *     what format 1 stored, which has no modifiers or labels either.
 * @param labels an enum's, in order, when it was loaded. A value may have one that was added or renamed at another time.
 * @param shape what a {@code jsonb} value is known to hold, as an embed of a document is. Null for any other type.
 * @param former the type that a log's column had before this one, which waiting rows may still have
 */
public record PgType(
        long oid,
        String name,
        char category,
        char delimiter,
        @Nullable PgType element,
        int modifier,
        String declaration,
        String catalogName,
        List<String> labels,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Shape shape,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable PgType former) {

    /** The members of a JSON object or, if {@code many}, of each object in an array. Any of them may be null. */
    public record Shape(boolean many, List<Field> fields) {}

    /** One member of a {@link Shape}. */
    public record Field(String name, PgType type) {}

    public static final PgType TEXT = new PgType(25, "text", 'S', ',', null);

    private static final long VARBIT = 1562;
    private static final int MAX_PRECISION = 1000;

    private static final List<Set<Long>> SPELLED_ALIKE = List.of(Set.of(20L, 21L, 23L), Set.of(25L, 1043L));

    public PgType {
        if (catalogName == null) {
            modifier = TypeModifier.NONE;
            declaration = name;
            catalogName = "";
            labels = List.of();
        }
    }

    /** A built-in type with no modifier. */
    public PgType(long oid, String name, char category, char delimiter, @Nullable PgType element) {
        this(oid, name, category, delimiter, element, TypeModifier.NONE, name, name, List.of(), null, null);
    }

    /** A {@code jsonb} whose values all have one shape. */
    public static PgType shaped(Shape shape) {
        return new PgType(3802, "jsonb", 'U', ',', null, TypeModifier.NONE, "jsonb", "jsonb", List.of(), shape, null);
    }

    /** The families of types whose values are read alike. */
    public enum Kind {
        INTEGER,
        NUMERIC,
        FLOAT,
        BOOLEAN,
        UUID,
        JSON,
        DATE,
        TIMESTAMP,
        TIMESTAMPTZ,
        TIMESTAMPTZ_RANGE,
        BYTEA,
        ARRAY,
        TEXT
    }

    public Kind kind() {
        if (element != null) {
            return Kind.ARRAY;
        }
        // The OIDs of built-in types never change.
        return switch ((int) oid) {
            case 20, 21, 23 -> Kind.INTEGER;
            case 1700 -> Kind.NUMERIC;
            case 700, 701 -> Kind.FLOAT;
            case 16 -> Kind.BOOLEAN;
            case 2950 -> Kind.UUID;
            case 114, 3802 -> Kind.JSON;
            case 1082 -> Kind.DATE;
            case 1114 -> Kind.TIMESTAMP;
            case 1184 -> Kind.TIMESTAMPTZ;
            case 3910, 4534 -> Kind.TIMESTAMPTZ_RANGE;
            case 17 -> Kind.BYTEA;
            default -> Kind.TEXT;
        };
    }

    /** int2vector and oidvector are arrays too, written with spaces. */
    @JsonIgnore
    public boolean isVector() {
        return oid == 22 || oid == 30;
    }

    /** Whether a value has the same text in both types: the integers, and {@code text} with {@code varchar}. */
    public static boolean spellAlike(long one, long other) {
        return one == other || SPELLED_ALIKE.stream().anyMatch(types -> types.contains(one) && types.contains(other));
    }

    /** The most digits of a {@code numeric}. Like the next three, it is empty if undeclared; for an array, ask its element. */
    public OptionalInt precision() {
        return TypeModifier.precision(oid, modifier);
    }

    /** A {@code numeric}'s digits after the point. It may be negative, or above the precision. */
    public OptionalInt scale() {
        return TypeModifier.scale(oid, modifier);
    }

    /** The characters of a {@code char} or {@code varchar}, or the bits of a {@code bit} or {@code varbit}. */
    public OptionalInt length() {
        return TypeModifier.length(oid, modifier);
    }

    /** The digits of a second's fraction in a time, timestamp or interval. */
    public OptionalInt timePrecision() {
        return TypeModifier.timePrecision(oid, modifier);
    }

    /** This type, for a column whose rows may also be from the time of an earlier declaration. */
    public PgType holding(PgType earlier) {
        return oid == earlier.oid ? widened(earlier).after(earlier.former) : after(earlier);
    }

    private PgType after(@Nullable PgType earlier) {
        return new PgType(
                oid, name, category, delimiter, element, modifier, declaration, catalogName, labels, shape, earlier);
    }

    private PgType widened(PgType earlier) {
        PgType own = element == null ? this : element;
        PgType old = earlier.element == null ? earlier : earlier.element;
        if (own.modifier == old.modifier || own.modifier == TypeModifier.NONE) {
            return this;
        }
        if (own.precision().isPresent() && old.precision().isPresent()) {
            int scale = Math.max(own.scale().getAsInt(), old.scale().getAsInt());
            int precision = scale + Math.max(own.wholeDigits(), old.wholeDigits());
            return precision > MAX_PRECISION
                    ? withoutModifier()
                    : withModifier(
                            TypeModifier.ofNumeric(precision, scale), "numeric(" + precision + "," + scale + ")");
        }
        // In these types a greater modifier admits more. A bit string of another length does not fit at all.
        boolean ordered = own.category == 'S' || own.category == 'D' || own.oid == VARBIT;
        if (!ordered || old.modifier == TypeModifier.NONE) {
            return withoutModifier();
        }
        return own.modifier > old.modifier ? this : earlier;
    }

    private int wholeDigits() {
        return precision().getAsInt() - scale().getAsInt();
    }

    public PgType withoutModifier() {
        return withModifier(TypeModifier.NONE, element == null ? name : element.name);
    }

    private PgType withModifier(int value, String declared) {
        PgType inner = element == null ? null : element.withModifier(value, declared);
        String whole = inner == null ? declared : declared + "[]";
        return new PgType(oid, name, category, delimiter, inner, value, whole, catalogName, labels, shape, former);
    }

    public static PgType load(Handle handle, long oid) {
        return load(handle, oid, TypeModifier.NONE);
    }

    /** This type with the modifier that a query's column has. */
    public PgType asIn(Handle handle, ResultSetMetaData columns, int index) throws SQLException {
        PgType scalar = element == null ? this : element;
        int found =
                scalar.modifier == TypeModifier.NONE ? TypeModifier.of(scalar.oid, columns, index) : scalar.modifier;
        return found == scalar.modifier ? this : load(handle, oid, found);
    }

    /** Looks a type up in the catalog. One that has been dropped since is read as text. */
    public static PgType load(Handle handle, long oid, int modifier) {
        record CatalogRow(PgType type, long base, int baseModifier, long element) {}
        Optional<CatalogRow> found = handle.createQuery("""
                        select format_type(oid, -1), typcategory, typdelim, format_type(oid, :modifier), typname,
                               array(select enumlabel::text from pg_enum where enumtypid = t.oid order by enumsortorder),
                               typbasetype, typtypmod,
                               case when typsubscript = 'array_subscript_handler'::regproc then typelem else 0 end
                        from pg_type t where oid = :oid
                        """)
                .bind("oid", oid)
                .bind("modifier", modifier)
                .map((row, context) -> new CatalogRow(
                        new PgType(
                                oid,
                                row.getString(1),
                                row.getString(2).charAt(0),
                                row.getString(3).charAt(0),
                                null,
                                modifier,
                                row.getString(4),
                                row.getString(5),
                                List.of((String[]) row.getArray(6).getArray()),
                                null,
                                null),
                        row.getLong(7),
                        row.getInt(8),
                        row.getLong(9)))
                .findOne();
        if (found.isEmpty()) {
            return TEXT;
        }
        CatalogRow entry = found.get();
        if (entry.base() != 0) {
            return load(handle, entry.base(), entry.baseModifier());
        }
        return entry.element() == 0 ? entry.type() : entry.type().arrayOf(load(handle, entry.element(), modifier));
    }

    private PgType arrayOf(PgType inner) {
        return new PgType(
                oid, name, category, delimiter, inner, modifier, declaration, catalogName, labels, shape, former);
    }
}
