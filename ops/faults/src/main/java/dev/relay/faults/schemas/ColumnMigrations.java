package dev.relay.faults.schemas;

import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Migrations of columns, in the statements that Django and Rails send and that people write for Flyway. */
final class ColumnMigrations {
    private final Script script;
    private final Table table;
    private final Dice dice;
    private final Writes writes;

    ColumnMigrations(Script script, Writes writes) {
        this.script = script;
        this.table = script.table;
        this.dice = script.dice;
        this.writes = writes;
    }

    /** One that does not suit the table adds no statement. */
    List<Runnable> all() {
        Predicate<Column> plain = column -> column.generated == null;
        return List.of(
                this::addNullable,
                this::addWithPassingDefault,
                this::addWithDefault,
                this::addGenerated,
                on(column -> true, this::drop),
                on(column -> column.generated != null, this::drop),
                on(script.masking::mayRename, this::rename),
                on(plain.and(script.masking::mayRename), this::renameAndBack),
                on(plain, this::swapNames),
                on(plain, this::retype),
                on(plain, this::retype),
                on(plain, this::rewrite),
                on(plain.and(script.masking::mayReplace), this::replace),
                on(plain.and(script.masking::mayReplace), this::dropAndAddAgain),
                on(plain.and(column -> !table.lostKey), this::requireValue),
                on(plain.negate(), this::changeExpression),
                on(column -> column.type.name.matches(".*\\.(mood|pair)\\d+(\\[])?"), this::alterItsType));
    }

    private Runnable on(Predicate<Column> suits, Consumer<Column> migration) {
        return () -> {
            List<Column> columns = table.extras.stream().filter(suits).toList();
            if (!columns.isEmpty()) {
                migration.accept(dice.pick(columns));
            }
        };
    }

    private void alter(Column column, String action) {
        script.add(column.mark(table.alter(action)));
    }

    private void alterColumn(Column column, String action) {
        alter(column, "alter column " + column.sql() + " " + action);
    }

    private Column add(Column column, String rest) {
        alter(column, "add column " + column.definition() + rest);
        table.extras.add(column);
        return column;
    }

    void addNullable() {
        add(script.optionalColumn(script.types.any()), " null");
        script.note(Feature.STYLE_DJANGO, Feature.COLUMN_ADD);
    }

    /** Django keeps defaults in Python, so it sets one only to fill the rows that are there. */
    private void addWithPassingDefault() {
        Column column = script.optionalColumn(dice.percent(70) ? script.types.key() : script.types.keyPrefix());
        column.notNull = dice.percent(50);
        alterColumn(add(column, " default " + constant(column)), "drop default");
        script.note(Feature.STYLE_DJANGO, Feature.COLUMN_ADD_WITH_DEFAULT);
    }

    private void addWithDefault() {
        if (dice.percent(30)) {
            // A volatile default makes PostgreSQL rewrite the table.
            add(script.optionalColumn(Types.integer()), " default (random() * 0)::integer + 3");
        } else {
            Column column = script.optionalColumn(script.types.key());
            add(column, " default " + constant(column));
        }
        script.note(Feature.STYLE_RAILS, Feature.COLUMN_ADD_WITH_DEFAULT);
    }

    /** A default or a USING clause cannot hold a subquery. */
    private String constant(Column column) {
        List<String> constants = column.type.samples.stream()
                .filter(sample -> !sample.contains("(select "))
                .toList();
        return "(" + (constants.isEmpty() ? "null" : dice.pick(constants)) + ")::" + column.type.name;
    }

    /** PostgreSQL refuses UPDATEs of a published table that has both a virtual column and a full identity. */
    private void addGenerated() {
        add(script.generatedColumn(table.identity == Table.Identity.DEFAULT), "");
        script.note(Feature.STYLE_DJANGO, Feature.COLUMN_ADD);
    }

    private void drop(Column column) {
        alter(column, "drop column " + column.sql() + " cascade");
        table.extras.remove(column);
        script.note(Feature.STYLE_DJANGO, Feature.COLUMN_DROP);
    }

    private void rename(Column column) {
        rename(column, script.freshColumnName());
        script.note(Feature.STYLE_RAILS);
    }

    private void rename(Column column, String name) {
        alter(column, "rename column " + column.sql() + " to " + Names.quote(name));
        script.masking.renamed(column, name);
        column.name = name;
        script.note(Feature.COLUMN_RENAME);
    }

    /** A migration that is rolled back soon after it ran. */
    private void renameAndBack(Column column) {
        String name = column.name;
        rename(column);
        writes.insert();
        rename(column, name);
    }

    private void swapNames(Column one) {
        Column other = dice.pick(table.extras);
        String first = one.name;
        String second = other.name;
        if (!one.equals(other) && !script.masking.hides(one) && !script.masking.hides(other)) {
            rename(one, script.freshName("swap"));
            rename(other, first);
            rename(one, second);
            script.note(Feature.STYLE_FLYWAY);
        }
    }

    private void retype(Column column) {
        Type wider = switch (column.type.name) {
            case "smallint", "integer" -> column.type.as(dice.pick(List.of("bigint", "numeric(14,2)")));
            case "varchar(40)" -> column.type.as("varchar(80)");
            case "real" -> column.type.as("double precision");
            case "json" -> column.type.as("jsonb");
            default -> Types.plainText();
        };
        column.type = dice.percent(60) ? wider : Types.plainText();
        alterColumn(column, "drop default");
        alterColumn(column, "type %1$s using %2$s::%1$s".formatted(column.type.name, column.sql()));
        script.note(Feature.STYLE_DJANGO, Feature.COLUMN_RETYPE);
    }

    /** Keeps the type, so that only the rows change. */
    private void rewrite(Column column) {
        String value = constant(column);
        if (!column.notNull || !value.startsWith("(null)")) {
            alterColumn(
                    column,
                    "type %s using case when n %% 2 = 0 then %s else %s end"
                            .formatted(column.type.declaration(), value, column.sql()));
            script.note(Feature.STYLE_RAILS, Feature.COLUMN_REWRITE);
        }
    }

    /** The way to change a type without a long lock: add a column, fill it, and put it in the old one's place. */
    private void replace(Column old) {
        if (table.lostKey) {
            return;
        }
        Column column = add(new Column(old.part, script.freshName("new"), Types.plainText(), false), "");
        script.add(
                old.mark("update %s set %s = %s::text where n < 1000".formatted(table.sql(), column.sql(), old.sql())));
        alter(old, "drop column " + old.sql());
        table.extras.remove(old);
        rename(column, old.name);
        script.note(Feature.STYLE_RAILS, Feature.COLUMN_REPLACE);
    }

    private void dropAndAddAgain(Column old) {
        drop(old);
        add(new Column(old.part, old.name, old.type, false), "");
        script.note(Feature.COLUMN_REPLACE);
    }

    private void requireValue(Column column) {
        script.add(
                column.mark("update %1$s set %2$s = %3$s where %2$s is not distinct from null"
                        .formatted(table.sql(), column.sql(), column.type.samples.get(0))),
                "set constraints all immediate");
        alterColumn(column, "set not null");
        column.notNull = true;
        script.note(Feature.STYLE_DJANGO, Feature.COLUMN_NOT_NULL);
    }

    /** PostgreSQL refuses to change the expression of a published table's virtual column. */
    private void changeExpression(Column column) {
        if (column.isVirtual()) {
            return;
        }
        if (!script.log && script.setting.postgres() >= 17 && dice.percent(50)) {
            alterColumn(column, "set expression as (n + 100)");
        } else {
            alterColumn(column, "drop expression");
            column.generated = null;
        }
        script.note(Feature.STYLE_FLYWAY, Feature.COLUMN_EXPRESSION);
    }

    private void alterItsType(Column column) {
        String type = column.type.name.replace("[]", "");
        String fresh = script.freshName("v");
        if (column.type.features.contains(Feature.TYPE_COMPOSITE)) {
            script.add(column.mark("alter type " + type + " add attribute " + fresh + " integer"));
            script.note(Feature.STYLE_FLYWAY);
        } else if (dice.percent(70) && column.type.samples.stream().anyMatch(sample -> sample.contains("'sad'"))) {
            script.add(column.mark("alter type " + type + " rename value 'sad' to '" + fresh + "'"));
            column.type.samples.replaceAll(sample -> sample.replace("'sad'", "'" + fresh + "'"));
            script.note(Feature.STYLE_RAILS);
        } else {
            script.add(column.mark("alter type " + type + " add value '" + fresh + "' before 'OK'"));
            script.note(Feature.STYLE_RAILS);
        }
        script.note(Feature.COLUMN_ALTER_ITS_TYPE);
    }
}
