package dev.relay.postgres;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.util.List;
import java.util.Optional;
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
 */
public record PgType(
        long oid,
        String name,
        char category,
        char delimiter,
        @Nullable PgType element) {

    public static final PgType TEXT = new PgType(25, "text", 'S', ',', null);

    private static final List<Set<Long>> SPELLED_ALIKE = List.of(Set.of(20L, 21L, 23L), Set.of(25L, 1043L));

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

    /** Looks a type up in the catalog. One that has been dropped since is read as text. */
    public static PgType load(Handle handle, long oid) {
        record CatalogRow(PgType type, long base, long element) {}
        Optional<CatalogRow> found = handle.createQuery("""
                        select format_type(oid, -1), typcategory, typdelim, typbasetype,
                               case when typsubscript = 'array_subscript_handler'::regproc then typelem else 0 end
                        from pg_type where oid = :oid
                        """)
                .bind("oid", oid)
                .map((row, context) -> new CatalogRow(
                        new PgType(
                                oid,
                                row.getString(1),
                                row.getString(2).charAt(0),
                                row.getString(3).charAt(0),
                                null),
                        row.getLong(4),
                        row.getLong(5)))
                .findOne();
        if (found.isEmpty()) {
            return TEXT;
        }
        CatalogRow entry = found.get();
        if (entry.base() != 0) {
            return load(handle, entry.base());
        }
        PgType type = entry.type();
        return entry.element() == 0
                ? type
                : new PgType(oid, type.name(), type.category(), type.delimiter(), load(handle, entry.element()));
    }
}
