package dev.relay.postgres;

import java.util.HashMap;
import java.util.Map;
import org.jdbi.v3.core.Handle;

/** Loads the types of one table's columns, each only once. */
public final class PgTypes {
    private record Declared(long oid, int modifier) {}

    private final Handle handle;
    private final Map<Declared, PgType> loaded = new HashMap<>();

    public PgTypes(Handle handle) {
        this.handle = handle;
    }

    public PgType get(long oid, int modifier) {
        return loaded.computeIfAbsent(new Declared(oid, modifier), unused -> PgType.load(handle, oid, modifier));
    }
}
