package dev.relay.faults.schemas;

import org.jspecify.annotations.Nullable;

/** A column as the generator last left it. */
final class Column {
    /** The number by which the shrinker can take it out, or 0 if it must stay. */
    final int part;

    String name;
    Type type;
    boolean notNull;

    /** The clause that makes it a generated column. */
    @Nullable
    String generated;

    Column(int part, String name, Type type, boolean notNull) {
        this.part = part;
        this.name = name;
        this.type = type;
        this.notNull = notNull;
    }

    String sql() {
        return Names.quote(name);
    }

    String definition() {
        return sql() + " " + type.declaration() + (notNull ? " not null" : "")
                + (generated == null ? "" : " " + generated);
    }

    boolean isVirtual() {
        return generated != null && generated.endsWith("virtual");
    }

    String mark(String text) {
        return part == 0 ? text : Step.mark(part, text);
    }
}
