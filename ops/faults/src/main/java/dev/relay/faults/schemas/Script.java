package dev.relay.faults.schemas;

import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A case while it is being generated: its table, and the steps so far. */
final class Script {
    final Dice dice;
    final Setting setting;
    final Types types;
    final Table table;
    final boolean log;
    final Masking masking = new Masking();
    final List<Step> steps = new ArrayList<>();
    final Set<String> tableNames = new LinkedHashSet<>();

    Phase phase = Phase.BEFORE_SETUP;
    boolean backfilled;

    private final List<String> statements = new ArrayList<>();
    private final Set<Feature> features = EnumSet.noneOf(Feature.class);
    private final Set<String> columnNames = new HashSet<>();
    private int counter;

    Script(Dice dice, Setting setting, Table table, boolean log) {
        this.dice = dice;
        this.setting = setting;
        this.types = new Types(dice, setting, table.schema);
        this.table = table;
        this.log = log;
        tableNames.add(table.name);
    }

    void add(String... sql) {
        statements.addAll(List.of(sql));
    }

    void note(Feature... used) {
        note(List.of(used));
    }

    void note(Collection<Feature> used) {
        features.addAll(used);
    }

    boolean hasStatements() {
        return !statements.isEmpty();
    }

    /** Ends the step. Several statements make a transaction. */
    void commit() {
        end(statements.size() > 1 ? "commit" : "");
    }

    void rollBack() {
        features.clear();
        note(Feature.DML_ROLLBACK);
        end("rollback");
    }

    private void end(String last) {
        if (statements.isEmpty()) {
            return;
        }
        if (!last.isEmpty()) {
            statements.add(0, "begin");
            statements.add(last);
        }
        if (phase != Phase.BEFORE_SETUP) {
            note(phase.hasWorkers() ? Feature.WORKERS_RUNNING : Feature.WORKERS_STOPPED);
        }
        steps.add(new Step(++counter, phase, List.copyOf(statements), Set.copyOf(features)));
        statements.clear();
        features.clear();
    }

    String freshName(String prefix) {
        return prefix + ++counter;
    }

    /** The name of a table that will be mirrored, and so needs a topic. */
    String freshTable(String prefix) {
        String name = freshName(prefix);
        tableNames.add(name);
        return name;
    }

    String freshColumnName() {
        String awkward = dice.pick(Names.COLUMNS);
        if (dice.percent(25) && columnNames.add(awkward)) {
            note(Feature.NAMES_AWKWARD_COLUMN);
            return awkward;
        }
        return freshName("c");
    }

    /** Also adds the statements that make its type. */
    Column column(String name, Type type, boolean optional) {
        Column column = new Column(optional ? ++counter : 0, name, type, false);
        type.prerequisites.forEach(sql -> add(column.mark(sql)));
        note(type.features);
        return column;
    }

    Column optionalColumn(Type type) {
        return column(freshColumnName(), type, true);
    }

    Column generatedColumn(boolean mayBeVirtual) {
        boolean virtual = mayBeVirtual && setting.postgres() >= 18 && dice.percent(50);
        // A log's generated column may be read at delivery, so it depends on nothing that an update changes.
        boolean numeric = log || dice.percent(50);
        Column column = optionalColumn(numeric ? Types.integer() : Types.plainText());
        column.generated = "generated always as (%s) %s"
                .formatted(numeric ? "n * 2" : "lower(region) || n::text", virtual ? "virtual" : "stored");
        note(virtual ? Feature.TYPE_GENERATED_VIRTUAL : Feature.TYPE_GENERATED_STORED);
        return column;
    }

    /** The application sees every row. Any other role that the policy applies to sees only some. */
    void enableRowSecurity(String target) {
        add("alter table " + target + " enable row level security");
        add("create policy " + freshName("tenant") + " on " + target + " using (current_user = 'app' or n % 3 = 0)");
        if (dice.percent(50)) {
            add("alter table " + target + " force row level security");
        }
    }
}
