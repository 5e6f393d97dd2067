package dev.relay.encoding.typed;

import dev.relay.encoding.model.JsonValueWriter;
import dev.relay.encoding.model.LogicalType;
import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Column;
import dev.relay.postgres.PgType;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;

/**
 * Gives a log's row from before a column changed type a schema that holds it. Nothing says under which type a row was
 * staged, so its value decides: it has the newest type that it fits. One thread.
 */
public final class FormerTypes {
    private final ValueMappings types;
    private final IdentityHashMap<PgType, ValueMapping> mappings = new IdentityHashMap<>();
    private final JsonValueWriter trial = new JsonValueWriter();

    public FormerTypes(LogicalType instants) {
        this.types = new ValueMappings(instants, false);
    }

    public ChangeEvent fitted(ChangeEvent event) {
        List<Column> own = event.schema().columns();
        List<Column> columns = own;
        for (int index = 0; index < own.size(); index++) {
            Column column = own.get(index);
            if (column.type().former() == null || column.withheld() || holds(column.type(), event, index)) {
                continue;
            }
            PgType type = column.type().former();
            while (type != null && !holds(type, event, index)) {
                type = type.former();
            }
            if (type != null) {
                columns = new ArrayList<>(columns);
                columns.set(index, column.withType(type));
            }
        }
        return columns.equals(own) ? event : event.under(event.schema().withColumns(columns));
    }

    private boolean holds(PgType type, ChangeEvent event, int column) {
        try {
            trial.begin();
            mappings.computeIfAbsent(type, unused -> types.of(type, ""))
                    .writeColumn("", TypedFormat.column(event, column), trial);
            return true;
        } catch (Unencodable misfit) {
            return false;
        }
    }
}
