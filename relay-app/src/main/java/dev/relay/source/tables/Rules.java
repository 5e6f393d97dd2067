package dev.relay.source.tables;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.relay.config.Mask;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The file's rules for one table, in terms of the names that its columns have at one time.
 *
 * @param hidden the columns that are not sent as they are
 * @param where null for all rows
 * @param maskKey the key's fingerprint, if a column is hashed
 * @param mistake why they do not fit the table, with the fix
 */
record Rules(
        Map<String, Treatment> hidden,
        @Nullable RowExpression where,
        @Nullable String maskKey,
        @Nullable String mistake) {
    /** What becomes of a column. Where several rules name one, the later of these wins. */
    enum Treatment {
        SEND,
        HASH,
        REDACT,
        EXCLUDE
    }

    Treatment of(String column) {
        return hidden.getOrDefault(column, Treatment.SEND);
    }

    @Nullable
    Mask maskOf(String column) {
        return switch (of(column)) {
            case HASH -> Mask.HASH;
            case REDACT -> Mask.REDACT;
            case SEND, EXCLUDE -> null;
        };
    }

    @JsonIgnore
    boolean isFiltered() {
        return where != null;
    }

    boolean hashesAny(List<String> columns) {
        return columns.stream().anyMatch(column -> of(column) == Treatment.HASH);
    }

    /** Whether a sink would get other values for any of these columns. */
    boolean changes(List<String> columns, Rules earlier) {
        return columns.stream().anyMatch(column -> of(column) != earlier.of(column))
                || (hashesAny(columns) && !Objects.equals(maskKey, earlier.maskKey));
    }

    boolean filtersAs(Rules earlier) {
        return where == null ? earlier.where == null : where.equals(earlier.where);
    }

    Rules withMistake(String text) {
        return new Rules(hidden, where, maskKey, mistake == null ? text : mistake);
    }
}
