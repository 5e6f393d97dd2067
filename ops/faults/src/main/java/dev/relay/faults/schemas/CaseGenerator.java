package dev.relay.faults.schemas;

import dev.relay.faults.schemas.Case.Backfill;
import dev.relay.faults.schemas.Case.Enrichment;
import dev.relay.faults.schemas.Case.Route;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;

/** Makes a case from a seed. The same seed and setting always give the same case. */
final class CaseGenerator {
    private final Dice dice;
    private final Dice maskingDice;
    private final Route route;
    private final Enrichment enrichment;
    private final Backfill backfill;
    private final Script script;
    private final Table table;
    private final Writes writes;
    private final ColumnMigrations columns;

    private CaseGenerator(long seed, Setting setting, String name) {
        dice = new Dice(seed);
        maskingDice = new Dice(~seed);
        route = dice.percent(16)
                ? Route.LOG
                : dice.pick(List.of(
                        Route.PLAIN, Route.PLAIN, Route.PLAIN, Route.FILTERED, Route.ENRICHED, Route.SHARED_TOPIC));
        boolean log = route == Route.LOG;
        enrichment = route == Route.ENRICHED || (log && dice.percent(50))
                ? dice.pick(List.of(Enrichment.TO_ONE, Enrichment.TO_MANY, Enrichment.MISSING_DELETE))
                : Enrichment.NONE;
        // Each backfill starts a JVM, which costs more than all the rest of a case.
        backfill = !dice.percent(log ? 35 : 3) ? Backfill.NONE : dice.percent(30) ? Backfill.SLOW : Backfill.QUICK;
        // A name that no topic can have needs a topic that is not named after it.
        boolean anyName = log || route == Route.SHARED_TOPIC;
        String schema = anyName && dice.percent(40) ? name + dice.pick(Names.SCHEMA_SUFFIXES) : name;
        boolean awkward = dice.percent(anyName ? 60 : 25);
        table = new Table(schema, awkward ? dice.pick(anyName ? Names.TABLES : Names.TABLES_FIT_FOR_TOPICS) : "item");
        script = new Script(dice, setting, table, log);
        script.backfilled = backfill != Backfill.NONE;
        writes = new Writes(script);
        columns = new ColumnMigrations(script, writes);
        if (awkward) {
            script.note(Feature.NAMES_AWKWARD_TABLE);
        }
        if (!schema.equals(name)) {
            script.note(Feature.NAMES_AWKWARD_SCHEMA);
        }
    }

    static Case generate(long seed, Setting setting) {
        return generate(seed, setting, "case" + seed);
    }

    /** Under another name, the same case can run beside itself. */
    static Case generate(long seed, Setting setting, String name) {
        CaseGenerator generator = new CaseGenerator(seed, setting, name);
        Case.Options options = generator.createTables();
        generator.fill();
        generator.live();
        Script script = generator.script;
        return new Case(seed, name, script.table.schema, List.copyOf(script.tableNames), options, script.steps);
    }

    private Case.Options createTables() {
        script.add("create schema " + Names.quote(table.schema));
        Tables tables = new Tables(script);
        if (enrichment != Enrichment.NONE) {
            tables.createLookup(enrichment == Enrichment.TO_MANY);
            script.note(Feature.valueOf("ENRICHMENT_" + enrichment));
        }
        tables.createMain();
        boolean compacted = !script.log && route != Route.SHARED_TOPIC && dice.percent(50);
        script.note(script.log ? Feature.SOURCE_LOG : Feature.SOURCE_TABLES);
        script.note(
                route == Route.SHARED_TOPIC
                        ? Feature.SINK_SHARED_TOPIC
                        : compacted ? Feature.SINK_COMPACTED_TOPIC : Feature.SINK_PLAIN_TOPIC);
        if (route == Route.FILTERED) {
            script.note(Feature.SINK_WITH_WHERE);
        }
        if (route == Route.PLAIN && script.setting.mongodb()) {
            script.note(Feature.SINK_MONGODB);
        }
        if (backfill != Backfill.NONE) {
            script.note(script.log ? Feature.BACKFILL_OF_A_LOG : Feature.BACKFILL_OF_A_MIRROR);
        }
        if ((route == Route.PLAIN || route == Route.SHARED_TOPIC) && maskingDice.percent(40)) {
            script.masking.choose(script, maskingDice);
        }
        script.commit();
        return new Case.Options(route, compacted, enrichment, backfill, id(), script.masking);
    }

    /** The manual has a log name its id if it has no primary key, or if its rows move between partitions. */
    private List<String> id() {
        if (!script.log || (table.hasPrimaryKey() && table.layout != Table.Layout.LIST)) {
            return List.of();
        }
        return table.hasPrimaryKey()
                ? table.key.stream().map(column -> column.name).toList()
                : List.of("n");
    }

    private void fill() {
        for (int i = 0; i < 3; i++) {
            writes.insert(table.sql(), table.regions, 2 + i % 2);
            script.commit();
        }
        if (!table.children.isEmpty()) {
            writes.insert(table.sibling(table.children.get(0)), table.regions, 2);
            script.commit();
        }
        if (dice.percent(script.log && backfill != Backfill.NONE ? 8 : 1)) {
            writes.insertMany();
            script.commit();
        }
        if (dice.percent(6)) {
            script.enableRowSecurity(table.sql());
            script.note(Feature.RLS_ON_THE_TABLE);
            script.commit();
        }
        if (enrichment != Enrichment.NONE && dice.percent(15)) {
            script.enableRowSecurity(table.sibling(Case.LOOKUP));
            script.note(Feature.RLS_ON_THE_LOOKUP);
            script.commit();
        }
    }

    /** Most migrations bring a new copy, which would hide an earlier mistake, so a case has only a few. */
    private void live() {
        for (Phase phase : EnumSet.range(Phase.BEFORE_START, Phase.RESTARTED)) {
            script.phase = phase;
            if (dice.percent(60)) {
                writes.transaction();
            }
            while (dice.percent(30)) {
                migrate();
            }
            if (dice.percent(40)) {
                writes.transaction();
            }
        }
        script.phase = Phase.BACKFILL;
        if (backfill == Backfill.SLOW) {
            columns.addNullable();
            script.note(Feature.BACKFILL_SLOW_BESIDE_DDL);
            script.commit();
        }
        if (backfill != Backfill.NONE) {
            writes.insert();
            script.commit();
        }
    }

    private void migrate() {
        List<Runnable> migrations = new ArrayList<>(columns.all());
        migrations.addAll(new TableMigrations(script, writes).all());
        if (table.isPartitioned() && dice.percent(45)) {
            migrations = new PartitionMigrations(script, writes).all();
        }
        int before = script.steps.size();
        for (Runnable migration : dice.shuffled(migrations)) {
            migration.run();
            // A data migration often shares the transaction.
            if (script.hasStatements() && dice.percent(30)) {
                writes.any();
            }
            script.commit();
            if (script.steps.size() > before) {
                return;
            }
        }
    }
}
