package dev.relay.faults.schemas;

import dev.relay.faults.schemas.Table.Layout;
import dev.relay.faults.schemas.Table.Partition;
import java.util.List;
import java.util.function.Consumer;

/** The upkeep of a partitioned table. A migration that does not suit the table adds no statement. */
final class PartitionMigrations {
    private final Script script;
    private final Table table;
    private final Dice dice;
    private final Writes writes;
    private final Tables tables;

    PartitionMigrations(Script script, Writes writes) {
        this.script = script;
        this.table = script.table;
        this.dice = script.dice;
        this.writes = writes;
        this.tables = new Tables(script);
    }

    List<Runnable> all() {
        return List.of(
                () -> add(this::create),
                () -> add(this::attachWithRows),
                () -> add(this::createAndDrop),
                () -> remove(this::drop),
                () -> remove(this::detach),
                this::detachAndAttach,
                this::truncate);
    }

    private void add(Consumer<Partition> how) {
        if (table.layout == Layout.LIST) {
            String region = script.freshName("R");
            table.regions.add(region);
            how.accept(tables.listPartition(region));
            script.note(Feature.STYLE_FLYWAY);
        }
    }

    /** New rows must still have a partition, so a range keeps its last one and a hash keeps them all. */
    private void remove(Consumer<Partition> how) {
        if (table.layout != Layout.HASH && table.partitions.size() > 1) {
            how.accept(table.partitions.get(table.layout == Layout.RANGE ? 0 : dice.between(0, 1)));
            script.note(Feature.STYLE_FLYWAY);
        }
    }

    private void create(Partition partition) {
        tables.createPartition(partition);
        writes.insert(table.sql(), regionOf(partition), 2);
        script.note(Feature.PARTITION_CREATE);
    }

    private void attachWithRows(Partition partition) {
        tables.createLoose(partition);
        writes.insert(table.sibling(partition.name()), regionOf(partition), 2);
        tables.attach(partition);
        script.note(Feature.PARTITION_ATTACH);
    }

    private void createAndDrop(Partition partition) {
        create(partition);
        script.commit();
        drop(partition);
    }

    private void drop(Partition partition) {
        script.add("drop table " + table.sibling(partition.name()));
        forget(partition);
        script.note(Feature.PARTITION_DROP);
    }

    private void detach(Partition partition) {
        boolean concurrently = dice.percent(40);
        script.add(table.alter(
                "detach partition " + table.sibling(partition.name()) + (concurrently ? " concurrently" : "")));
        script.tableNames.add(partition.name());
        forget(partition);
        script.note(Feature.PARTITION_DETACH);
        script.commit();
    }

    private void detachAndAttach() {
        Partition partition = dice.pick(table.partitions);
        String name = table.sibling(partition.name());
        script.add(table.alter("detach partition " + name), "delete from " + name + " where n % 2 = 0");
        script.add(table.alter("attach partition " + name + " " + partition.bound()));
        script.note(Feature.STYLE_FLYWAY, Feature.PARTITION_DETACH, Feature.PARTITION_ATTACH);
    }

    private void truncate() {
        script.add("truncate " + table.sibling(dice.pick(table.partitions).name()));
        script.note(Feature.PARTITION_TRUNCATE);
    }

    private void forget(Partition partition) {
        table.partitions.remove(partition);
        table.regions.remove(partition.region());
    }

    private List<String> regionOf(Partition partition) {
        return table.regions.stream()
                .filter(region -> region.equals(partition.region()))
                .toList();
    }
}
