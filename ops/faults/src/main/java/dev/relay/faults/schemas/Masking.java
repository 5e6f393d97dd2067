package dev.relay.faults.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.relay.sandbox.Unchecked;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The rules for all tables of a case, and what docs/masking.md says that they make of a row. */
final class Masking {
    static final String KEY = "pepper";

    private static final String EXCLUDE = "exclude";
    private static final String LEFT_OUT_REGION = "US";

    /** What becomes of each column, by its name at setup. */
    private final Map<String, String> written = new TreeMap<>();

    /** The same, by every name that the column gets. */
    private final Map<String, String> byName = new HashMap<>();

    private boolean filtered;

    /** A new column or table gets its rules by name alone. So a case either renames hidden columns, or makes such things. */
    private boolean renames;

    /** For the table as setup will find it. */
    void choose(Script script, Dice dice) {
        Table table = script.table;
        filtered = dice.percent(60);
        renames = table.layout == Table.Layout.PLAIN && dice.percent(50);
        table.extras.stream()
                .filter(column -> dice.percent(60))
                .forEach(column -> written.put(column.name, dice.pick(List.of(EXCLUDE, "hash", "hash", "redact"))));
        written.values().forEach(rule -> script.note(Feature.valueOf("RULE_" + rule.toUpperCase(Locale.ROOT))));
        if (!table.key.isEmpty() && dice.percent(30)) {
            written.put(dice.pick(table.key).name, "hash");
            script.note(Feature.RULE_HASHED_KEY);
        }
        if (filtered) {
            script.note(Feature.RULE_WHERE);
        }
        byName.putAll(written);
    }

    boolean mayRename(Column column) {
        return renames || !hides(column);
    }

    boolean mayReplace(Column column) {
        return !renames || !hides(column);
    }

    boolean mayReplaceTable() {
        return !renames || written.isEmpty();
    }

    boolean hides(Column column) {
        return byName.containsKey(column.name);
    }

    void renamed(Column column, String name) {
        if (hides(column)) {
            byName.put(name, byName.get(column.name));
        }
    }

    /** Its entry under the source's {@code tables}. Empty if it has no rule. */
    Map<String, Object> settings() {
        Map<String, Object> settings = new TreeMap<>();
        Map<String, String> masks = new TreeMap<>(written);
        masks.values().removeIf(EXCLUDE::equals);
        if (!written.isEmpty()) {
            settings.put("mask", masks);
            settings.put(
                    "exclude_columns",
                    written.keySet().stream()
                            .filter(name -> !masks.containsKey(name))
                            .toList());
        }
        if (filtered) {
            settings.put("where", "region <> '" + LEFT_OUT_REGION + "'");
        }
        return settings;
    }

    boolean sends(Map<String, SourceTable.Cell> row) {
        SourceTable.Cell region = row.get("region");
        return !filtered || (region != null && !LEFT_OUT_REGION.equals(region.text()));
    }

    /** Empty if the column is excluded. */
    Optional<JsonNode> valueOf(String column, SourceTable.Cell cell) {
        String rule = byName.get(column);
        String printed = cell.printed();
        if (EXCLUDE.equals(rule)) {
            return Optional.empty();
        }
        return Optional.of(
                rule == null || printed == null
                        ? cell.json()
                        : TextNode.valueOf(rule.equals("hash") ? hash(printed) : "***"));
    }

    private static String hash(String text) {
        return Unchecked.get(() -> {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(KEY.getBytes(UTF_8), "HmacSHA256"));
            return HexFormat.of().formatHex(mac.doFinal(text.getBytes(UTF_8)));
        });
    }
}
