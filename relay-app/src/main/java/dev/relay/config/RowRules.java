package dev.relay.config;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which rows and columns of a table leave the primary, and which values are masked. */
public interface RowRules {
    /** Empty for all of them, later ones too. */
    @ConfigKey(optional = true, notEmpty = true)
    List<String> columns();

    @ConfigKey(optional = true)
    List<String> excludeColumns();

    @ConfigKey(optional = true)
    Map<String, Mask> mask();

    /** SQL on the table's own row, hidden columns included. Null for all rows. */
    @ConfigKey
    @Nullable
    String where();

    /** The columns that the rules name, apart from those in the condition. */
    default Stream<String> namedColumns() {
        return Stream.of(columns(), excludeColumns(), mask().keySet()).flatMap(names -> names.stream());
    }
}
