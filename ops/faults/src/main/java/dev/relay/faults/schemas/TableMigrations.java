package dev.relay.faults.schemas;

import dev.relay.faults.schemas.Table.Identity;
import dev.relay.faults.schemas.Table.Layout;
import java.util.ArrayList;
import java.util.List;

/** Migrations and maintenance of a whole table. One that does not suit the table adds no statement. */
final class TableMigrations {
    private final Script script;
    private final Table table;
    private final Dice dice;
    private final Writes writes;
    private final Tables tables;

    TableMigrations(Script script, Writes writes) {
        this.script = script;
        this.table = script.table;
        this.dice = script.dice;
        this.writes = writes;
        this.tables = new Tables(script);
    }

    List<Runnable> all() {
        List<Runnable> all = new ArrayList<>(
                List.of(this::truncate, this::index, this::vacuumFull, this::repack, this::rowSecurity, this::swap));
        if (!script.log) {
            all.addAll(List.of(
                    this::replaceKey,
                    this::widenKey,
                    this::retypeKey,
                    this::renameKey,
                    this::loseKey,
                    this::changeIdentity,
                    this::newTable,
                    this::rename,
                    this::inherit,
                    this::unloggedLoad));
        }
        return all;
    }

    private void truncate() {
        script.add("truncate " + (table.layout == Layout.INHERITED && dice.percent(50) ? "only " : "") + table.sql());
        writes.insert();
        script.note(Feature.DML_TRUNCATE);
    }

    private void index() {
        script.add(
                "create index " + (table.isPartitioned() ? "" : "concurrently ") + "on " + table.sql() + " (region)");
        script.note(Feature.STYLE_RAILS, Feature.DDL_INDEX);
        script.commit();
    }

    private void vacuumFull() {
        script.add("vacuum full " + table.sql());
        script.note(Feature.DDL_VACUUM_FULL);
        script.commit();
    }

    /** The three transactions of pg_repack. The functions are in repack.sql. */
    private void repack() {
        if (table.layout != Layout.PLAIN && table.layout != Layout.INHERITED) {
            return;
        }
        String target = Names.literal(table.sql());
        script.add(
                "lock table " + table.sql() + " in access exclusive mode",
                "create trigger repack_trigger after insert or delete or update on " + table.sql()
                        + " for each row execute function repack.repack_trigger()",
                table.alter("enable always trigger repack_trigger"),
                "commit",
                "begin isolation level serializable",
                "select repack.create_table(" + target + ")",
                "commit",
                "begin",
                "lock table " + table.sql() + " in access exclusive mode",
                "select repack.repack_swap(" + target + ")",
                "drop trigger repack_trigger on " + table.sql(),
                "select repack.repack_drop(" + target + ")");
        script.note(Feature.STYLE_PG_REPACK);
        script.commit();
    }

    /** PostgreSQL refuses SET UNLOGGED on a published table, so this takes the manual's way, where there is one. */
    private void unloggedLoad() {
        if (table.layout != Layout.PLAIN) {
            return;
        }
        script.add("""
                do $do$ declare own name; begin for own in select pubname from pg_publication p
                join pg_publication_rel on prpubid = p.oid join pg_namespace on nspname = pubname where prrelid = %1$s::regclass
                loop execute format('select %%I.unpublish(%%L)', own, %1$s); end loop; end $do$\
                """.formatted(Names.literal(table.sql())), table.alter("set unlogged"), "commit", "begin");
        writes.any();
        script.add("commit", "begin", table.alter("set logged"));
        script.note(Feature.STYLE_FLYWAY, Feature.DDL_UNLOGGED);
        script.commit();
    }

    private void rowSecurity() {
        boolean onLookup = table.reference != null && dice.percent(70);
        script.enableRowSecurity(onLookup ? table.sibling(Case.LOOKUP) : table.sql());
        script.note(Feature.STYLE_FLYWAY, onLookup ? Feature.RLS_ON_THE_LOOKUP : Feature.RLS_ON_THE_TABLE);
    }

    private void swap() {
        if (!script.masking.mayReplaceTable()) {
            return;
        }
        if (table.layout != Layout.PLAIN || table.lostKey || table.identity == Identity.NONE) {
            return;
        }
        String copy = table.sibling(script.freshName("copy"));
        String columns = Table.list(table.writable(), Column::sql);
        script.add("create table " + copy + " (like " + table.sql() + " including all)");
        tables.setIdentity(copy, true);
        script.add(
                "insert into %1$s (%2$s) select %2$s from %3$s where n %% 4 <> 0".formatted(copy, columns, table.sql()),
                "drop table " + table.sql(),
                "alter table " + copy + " rename to " + Names.quote(table.name));
        script.note(Feature.STYLE_FLYWAY, Feature.DDL_SWAP_TABLE);
    }

    private boolean hasOwnPrimaryKey() {
        return table.hasPrimaryKey() && table.layout != Layout.INHERITED;
    }

    /** Django also looks the constraint's name up before it drops it. */
    private void dropKey() {
        script.add(
                ("do $do$ begin execute (select format('alter table %%s drop constraint %%I', conrelid::regclass, conname)"
                                + " from pg_constraint where contype = 'p' and conrelid = %s::regclass); end $do$")
                        .formatted(Names.literal(table.sql())));
    }

    private void addKey() {
        script.add(table.alter("add primary key (" + table.uniqueColumns() + ")"));
        script.note(Feature.DDL_KEY);
    }

    private void widenKey() {
        if (hasOwnPrimaryKey()) {
            Column column = script.column(script.freshColumnName(), Types.integer(), false);
            column.notNull = true;
            script.add(table.alter("add column " + column.definition() + " default 1"));
            table.key.add(0, column);
            dropKey();
            addKey();
            script.note(Feature.STYLE_DJANGO);
        }
    }

    /** PostgreSQL refuses the UPDATE while a published table has no key, so this takes the manual's way round that. */
    private void replaceKey() {
        if (table.layout != Layout.PLAIN || table.identity != Identity.DEFAULT || hasVirtualColumn()) {
            return;
        }
        Column column = script.column(script.freshColumnName(), script.types.key(), false);
        script.add(table.alter("replica identity full"), table.alter("add column " + column.definition()));
        dropKey();
        script.add("update " + table.sql() + " set " + column.sql() + " = " + column.type.ofSeries("(n + 12000)"));
        column.notNull = true;
        table.extras.addAll(table.key);
        table.key.clear();
        table.key.add(column);
        addKey();
        script.add(table.alter("replica identity default"));
        script.note(Feature.STYLE_FLYWAY);
    }

    private void retypeKey() {
        Column column = table.key.get(table.key.size() - 1);
        if (column.type.name.equals("integer")) {
            column.type = column.type.as("bigint");
            String using = dice.percent(50) ? "" : " using " + column.sql() + " * 100000::bigint";
            script.add(table.alter("alter column " + column.sql() + " type bigint" + using));
        } else {
            column.type = new Type("text", "007").series("'k' || #");
            script.add(table.alter("alter column %1$s type text using %1$s::text".formatted(column.sql())));
        }
        if (table.isPartitioned() && table.identity == Identity.INDEX) {
            restorePartitionsIdentity();
        }
        script.note(Feature.STYLE_RAILS, Feature.DDL_KEY);
    }

    /** PostgreSQL makes the partitions' indexes anew, and forgets that they were the replica identity. */
    private void restorePartitionsIdentity() {
        script.add("""
                do $do$ declare part record; begin
                    for part in
                        select own.indrelid::regclass as name, pg_class.relname as index
                        from pg_index parent, pg_partition_tree(parent.indexrelid) tree
                        join pg_index own on own.indexrelid = tree.relid
                        join pg_class on pg_class.oid = tree.relid
                        where parent.indrelid = $name$%s$name$::regclass and parent.indisreplident
                    loop
                        execute format('alter table %%s replica identity using index %%I', part.name, part.index);
                    end loop;
                end $do$""".formatted(table.sql()));
    }

    private void renameKey() {
        Column column = dice.pick(table.key);
        if (!script.masking.mayRename(column)) {
            return;
        }
        String old = column.sql();
        String name = script.freshColumnName();
        script.masking.renamed(column, name);
        column.name = name;
        script.add(table.alter("rename column " + old + " to " + column.sql()));
        script.note(Feature.STYLE_RAILS, Feature.DDL_KEY);
    }

    private void loseKey() {
        if (table.layout == Layout.PLAIN && table.identity == Identity.DEFAULT && !hasVirtualColumn()) {
            dropKey();
            table.identity = Identity.NONE;
            table.lostKey = true;
            script.note(Feature.STYLE_DJANGO, Feature.DDL_KEY);
        }
    }

    private void changeIdentity() {
        if (table.layout != Layout.PLAIN || !table.hasPrimaryKey() || hasVirtualColumn()) {
            return;
        }
        table.identity = table.identity == Identity.DEFAULT ? Identity.FULL : Identity.DEFAULT;
        script.add(table.alter("replica identity " + (table.identity == Identity.FULL ? "full" : "default")));
        script.note(Feature.STYLE_FLYWAY, Feature.DDL_IDENTITY);
    }

    private boolean hasVirtualColumn() {
        return table.extras.stream().anyMatch(Column::isVirtual);
    }

    private void newTable() {
        String name = table.sibling(script.freshTable("added"));
        script.add(
                "create table " + name
                        + " (id bigint not null primary key generated by default as identity, region text)",
                "insert into " + name + " (region) values ('DE'), ('US')");
        script.note(Feature.STYLE_DJANGO, Feature.DDL_NEW_TABLE);
    }

    /** Only a table that relay.yaml and the backfill do not name. */
    private void rename() {
        if (table.reference != null || script.backfilled) {
            return;
        }
        String old = table.name;
        renameTo(script.freshTable("renamed"));
        if (dice.percent(40)) {
            writes.any();
            renameTo(old);
        }
        script.note(Feature.STYLE_RAILS, Feature.DDL_RENAME_TABLE);
    }

    private void renameTo(String name) {
        script.add(table.alter("rename to " + Names.quote(name)));
        table.name = name;
    }

    private void inherit() {
        if (table.layout != Layout.INHERITED) {
            return;
        }
        if (table.children.size() > 1) {
            script.add("alter table " + table.sibling(table.children.remove(0)) + " no inherit " + table.sql());
        } else {
            tables.createChild();
        }
        script.note(Feature.STYLE_FLYWAY, Feature.DDL_INHERIT);
    }
}
