package dev.relay.documents;

import org.jspecify.annotations.Nullable;

/** A column of a {@link Table}. */
public final class SqlColumn {
    static final int NARROWEST = 128;

    /** Stands for any width that is too large for an index entry. */
    static final int WIDEST = 4096;

    final String name;
    private final String sql;

    /** Its place among the table's columns, after the key. */
    int ordinal;

    ColumnType type;

    /** The type as the server has it; null until the column has been created. */
    @Nullable
    ColumnType declaredType;

    /** It has held a float that the dialect's decimal type cannot, so widening it would round that value. */
    boolean mustStayFloat;

    /** An upper bound on the bytes of any value so far. Kept only where {@link Dialect#tracksWidths}. */
    int width = NARROWEST;

    SqlColumn(String name, ColumnType type, Dialect dialect) {
        this.name = name;
        this.type = type;
        this.sql = dialect.identifier(name);
    }

    public String name() {
        return name;
    }

    public ColumnType type() {
        return type;
    }

    /** Whether the server has this column. */
    public boolean isDeclared() {
        return declaredType != null;
    }

    /** The name, quoted if need be. */
    public String sql() {
        return sql;
    }
}
