package dev.relay.faults.schemas;

import dev.relay.faults.schemas.Table.Identity;
import dev.relay.faults.schemas.Table.Layout;
import dev.relay.faults.schemas.Table.Partition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** Writes the statements that make a case's tables. */
final class Tables {
    private static final Map<Feature, Feature> IN_A_KEY = Map.of(
            Feature.TYPE_EXTENSION_ON_PATH, Feature.KEY_EXTENSION_TYPE,
            Feature.TYPE_EXTENSION_OFF_PATH, Feature.KEY_EXTENSION_TYPE,
            Feature.TYPE_DOMAIN, Feature.KEY_DOMAIN,
            Feature.TYPE_ENUM, Feature.KEY_ENUM,
            Feature.TYPE_ARRAY, Feature.KEY_ARRAY,
            Feature.TYPE_COLLATION, Feature.KEY_COLLATION);

    private final Script script;
    private final Table table;
    private final Dice dice;

    Tables(Script script) {
        this.script = script;
        this.table = script.table;
        this.dice = script.dice;
    }

    void createMain() {
        chooseLayoutAndIdentity();
        chooseColumns();
        String partitioning = switch (table.layout) {
            case LIST -> " partition by list (region)";
            case RANGE -> " partition by range (n)";
            case HASH -> " partition by hash (n)";
            case PLAIN, INHERITED -> "";
        };
        String deferrable = !script.log && table.layout == Layout.PLAIN && dice.percent(4) ? " deferrable" : "";
        String key = table.hasPrimaryKey() ? ", primary key (" + table.uniqueColumns() + ")" + deferrable : "";
        script.add("create table %s (%s%s)%s"
                .formatted(table.sql(), Table.list(table.columns(), Column::definition), key, partitioning));
        if (key.endsWith(" deferrable")) {
            script.note(Feature.KEY_DEFERRABLE);
            table.identity = Identity.NONE;
        }
        if (script.log && !table.hasPrimaryKey()) {
            script.add("create index on " + table.sql() + " (n)");
        }
        setIdentity(table.sql(), true);
        switch (table.layout) {
            case LIST -> List.copyOf(table.regions).forEach(region -> createPartition(listPartition(region)));
            case RANGE ->
                List.of("from (minvalue) to (3)", "from (3) to (6)", "from (6) to (maxvalue)")
                        .forEach(bound -> createPartition(partition(bound)));
            case HASH ->
                List.of("with (modulus 2, remainder 0)", "with (modulus 2, remainder 1)")
                        .forEach(bound -> createPartition(partition(bound)));
            case INHERITED -> createChild();
            case PLAIN -> {}
        }
    }

    private void chooseLayoutAndIdentity() {
        if (dice.percent(35)) {
            table.layout = dice.pick(List.of(Layout.LIST, Layout.LIST, Layout.RANGE, Layout.HASH));
            script.note(Feature.valueOf("TABLE_" + table.layout + "_PARTITIONS"));
        } else if (!script.log && dice.percent(15)) {
            table.layout = Layout.INHERITED;
            script.note(Feature.TABLE_INHERITANCE);
        }
        if (dice.percent(50)) {
            table.identity = dice.pick(
                    script.log
                            ? List.of(Identity.FULL, Identity.NONE)
                            : List.of(
                                    Identity.FULL,
                                    table.isPartitioned() ? Identity.FULL_ON_PARENT_ONLY : Identity.FULL,
                                    Identity.INDEX,
                                    Identity.FULL_WITHOUT_KEY,
                                    dice.percent(50) ? Identity.NONE : Identity.INDEX));
        }
        script.note(Feature.valueOf("IDENTITY_" + table.identity));
    }

    private void chooseColumns() {
        if (dice.percent(30)) {
            addKeyColumn(dice.percent(50) ? script.types.keyPrefix() : script.types.key());
            script.note(Feature.KEY_COMPOSITE);
        }
        addKeyColumn(script.types.key());
        for (int i = dice.between(1, 4); i > 0; i--) {
            table.extras.add(script.optionalColumn(script.types.any()));
        }
        if (dice.percent(25)) {
            table.extras.add(script.optionalColumn(script.types.toast()));
        }
        if (dice.percent(25)) {
            table.extras.add(script.generatedColumn(table.hasPrimaryKey() || table.identity == Identity.INDEX));
        }
    }

    private void addKeyColumn(Type type) {
        Collections.rotate(type.samples, dice.between(0, 3));
        Column column = script.column(script.freshColumnName(), type, false);
        column.notNull = true;
        table.key.add(column);
        type.features.stream().filter(IN_A_KEY::containsKey).map(IN_A_KEY::get).forEach(script::note);
    }

    /** Partitions and inheriting tables do not take their parent's replica identity. */
    void setIdentity(String target, boolean isParent) {
        switch (table.identity) {
            case INDEX -> {
                String index = script.freshName("identity");
                script.add(
                        "create unique index %s on %s (%s)".formatted(index, target, table.uniqueColumns()),
                        "alter table " + target + " replica identity using index " + index);
            }
            case FULL, FULL_WITHOUT_KEY, FULL_ON_PARENT_ONLY -> {
                if (isParent || table.identity != Identity.FULL_ON_PARENT_ONLY) {
                    script.add("alter table " + target + " replica identity full");
                }
            }
            case DEFAULT, NONE -> {}
        }
    }

    private Partition partition(String bound) {
        return new Partition(script.freshName("part"), "for values " + bound, null);
    }

    Partition listPartition(String region) {
        return new Partition(script.freshName("part"), "for values in ('" + region + "')", region);
    }

    void createPartition(Partition partition) {
        String name = table.sibling(partition.name());
        if (dice.percent(25)) {
            createLoose(partition);
            attach(partition);
            return;
        }
        boolean divided = dice.percent(12);
        script.add("create table %s partition of %s %s%s"
                .formatted(name, table.sql(), partition.bound(), divided ? " partition by hash (n)" : ""));
        setIdentity(name, false);
        for (int remainder = 0; divided && remainder < 2; remainder++) {
            String leaf = table.sibling(script.freshName("leaf"));
            script.add("create table %s partition of %s for values with (modulus 2, remainder %d)"
                    .formatted(leaf, name, remainder));
            setIdentity(leaf, false);
            script.note(Feature.TABLE_SUBPARTITIONS);
        }
        table.partitions.add(partition);
    }

    /** Makes a table that can become the partition, with its columns in another order than the parent's. */
    void createLoose(Partition partition) {
        List<Column> columns = new ArrayList<>(table.columns());
        Collections.reverse(columns.subList(1, columns.size()));
        String name = table.sibling(partition.name());
        script.add("create table " + name + " (" + Table.list(columns, Column::definition) + ")");
        setIdentity(name, false);
    }

    void attach(Partition partition) {
        script.add(table.alter("attach partition " + table.sibling(partition.name()) + " " + partition.bound()));
        table.partitions.add(partition);
    }

    void createChild() {
        String child = script.freshTable("child");
        String key = table.hasPrimaryKey() ? ", primary key (" + table.uniqueColumns() + ")" : "";
        script.add("create table %s (own text default 'x'%s) inherits (%s)"
                .formatted(table.sibling(child), key, table.sql()));
        setIdentity(table.sibling(child), false);
        table.children.add(child);
    }

    /** Its rows never change, so an enrichment has one right value whenever it is read. */
    void createLookup(boolean many) {
        Type type = script.types.key();
        // Setup refuses a match on an array, and says so.
        while (type.features.contains(Feature.TYPE_ARRAY)) {
            type = script.types.key();
        }
        table.reference = script.column("ref", type, false);
        String lookup = table.sibling(Case.LOOKUP);
        script.add("create table %s (k %s not null, n integer not null, primary key (%s))"
                .formatted(lookup, type.declaration(), many ? "k, n" : "k"));
        List<String> rows = new ArrayList<>();
        for (int n = 0; n < (many ? 8 : 5); n++) {
            rows.add("(" + type.value(n % 5) + ", " + n + ")");
        }
        script.add("insert into " + lookup + " values " + String.join(", ", rows));
        script.tableNames.add(Case.LOOKUP);
    }
}
