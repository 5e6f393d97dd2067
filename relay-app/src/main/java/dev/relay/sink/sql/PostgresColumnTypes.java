package dev.relay.sink.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.PgType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jdbi.v3.core.Handle;

/**
 * Built-in types stay as they are, and so do an extension's if the sink has it. Any other value is kept as its text: the
 * sink's own enum or composite of that name could differ from the source's.
 */
final class PostgresColumnTypes implements ColumnTypes {
    private static final ColumnStorage TEXT = ColumnStorage.postgres("text", "text");
    private static final int FIRST_USER_OID = 10_000;
    private static final int NAME_BYTES = 63;
    private static final int CUT_NAME_BYTES = 58;

    /** Their values name objects of the source's catalog, or cannot be read from text. */
    private static final String LOCAL_TO_A_SERVER = "reg.*|aclitem|gtsvector|pg_(?!lsn|snapshot).*";

    /** They have no order, which a key needs. */
    private static final Set<String> UNORDERED = Set.of(
            "json",
            "jsonpath",
            "xml",
            "point",
            "line",
            "lseg",
            "box",
            "path",
            "polygon",
            "circle",
            "xid",
            "cid",
            "refcursor",
            "txid_snapshot",
            "pg_snapshot");

    private static final Set<String> SYSTEM_COLUMNS = Set.of("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid");

    private final Handle handle;
    private final Map<PgType, Optional<ColumnStorage>> extensions = new HashMap<>();

    PostgresColumnTypes(Handle handle) {
        this.handle = handle;
    }

    @Override
    public ColumnStorage storage(PgType type, int keyLength, List<TargetColumn> others) {
        PgType element = type.element();
        if (element == null || type.isVector()) {
            // Integers are cast to the widest, so that a key which the column has yet to grow for finds no row.
            return type.kind() == PgType.Kind.INTEGER
                    ? ColumnStorage.postgres(type.name(), "bigint")
                    : scalar(type, keyLength > 0);
        }
        ColumnStorage each = element.element() == null ? scalar(element, keyLength > 0) : TEXT;
        // An array of text cannot take another type's delimiter.
        return each.equals(TEXT) && element.delimiter() != ','
                ? TEXT
                : ColumnStorage.postgres(each.declaration() + "[]", each.cast() + "[]");
    }

    private ColumnStorage scalar(PgType type, boolean inKey) {
        if (type.oid() >= FIRST_USER_OID) {
            // An extension's equality may take two keys for one, as citext's does after a change of case.
            return inKey
                    ? TEXT
                    : extensions.computeIfAbsent(type, this::ofExtension).orElse(TEXT);
        }
        if (type.category() == 'C'
                || type.name().matches(LOCAL_TO_A_SERVER)
                || (inKey && UNORDERED.contains(type.name()))) {
            return TEXT;
        }
        return ColumnStorage.postgres(type.declaration(), type.name());
    }

    private Optional<ColumnStorage> ofExtension(PgType type) {
        return handle.select("""
                        select format_type(t.oid, ?), format_type(t.oid, -1)
                        from pg_type t join pg_depend on classid = 'pg_type'::regclass and objid = t.oid and deptype = 'e'
                        where typname = ? and typtype = 'b' and typcategory::text = ? and has_schema_privilege(typnamespace, 'usage')
                        """, type.modifier(), type.catalogName(), String.valueOf(type.category()))
                .map((row, context) -> ColumnStorage.postgres(row.getString(1), row.getString(2)))
                .findFirst();
    }

    @Override
    public ColumnStorage wider(ColumnStorage storage, int keyLength) {
        return TEXT;
    }

    @Override
    public String legalName(String name) {
        String legal = name;
        if (name.getBytes(UTF_8).length > NAME_BYTES) {
            while (legal.getBytes(UTF_8).length > CUT_NAME_BYTES) {
                legal = legal.substring(0, legal.offsetByCodePoints(legal.length(), -1));
            }
        }
        return legal;
    }

    @Override
    public String folded(String columnName) {
        return columnName;
    }

    @Override
    public boolean isSystemColumn(String name) {
        return SYSTEM_COLUMNS.contains(name);
    }

    @Override
    public boolean isSystemSchema(String name) {
        return name.startsWith("pg_") || name.equals("information_schema");
    }
}
