package dev.relay.source.tables;

import static java.util.stream.Collectors.joining;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.Server;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.PublicationVersion;
import dev.relay.source.slot.Slot;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A mirror's publication. It lists vetted tables one by one: a whole schema would take in a table without a replica
 * identity, and the application's UPDATEs of that would then fail.
 */
record Publication(Database primary, String name) {

    /** A transaction locks each table that it publishes, and all sessions share one table of locks. */
    private static final int TABLES_AT_A_TIME = 20;

    /**
     * Only a publication's owner can take a table out of it, and until someone does, PostgreSQL refuses UPDATEs of a
     * table that has lost its key. This lends that right to the table's owner, and to roles that could drop the slot.
     */
    private static final String UNPUBLISH = """
            create schema if not exists %1$s;
            grant usage on schema %1$s to public;
            create or replace function %1$s.unpublish(target regclass) returns void
                language plpgsql security definer set search_path = pg_catalog, pg_temp
            as $$
            begin
                if not pg_has_role(session_user, (select relowner from pg_class where oid = target), 'member')
                    and not exists (select from pg_roles where (rolreplication or rolname = 'rds_replication')
                                                           and pg_has_role(session_user, oid, 'member')) then
                    raise insufficient_privilege using message = format('must be owner of table %%s', target);
                end if;
                if exists (select from pg_publication p join pg_publication_rel on prpubid = p.oid
                           where pubname = '%1$s' and prrelid = target) then
                    execute format('alter publication %1$s drop table only %%s', target);
                end if;
            end $$;
            grant execute on function %1$s.unpublish to public;
            """;

    /** Makes it with no tables. */
    String createSql(Server server) {
        return "create publication %s with (%s);\n".formatted(name, Slot.publicationOptions(server)) + unpublishSql();
    }

    String unpublishSql() {
        return UNPUBLISH.formatted(name);
    }

    boolean canUnpublish() {
        return primary.exists(
                "select from pg_proc where proname = 'unpublish' and pronamespace = to_regnamespace(?)", name);
    }

    /** A statement that adds or removes one member, for the sake of a table. */
    record Alteration(TableName table, String sql) {}

    /** What would make it list exactly those of the tables that are fit. Removals come first, as writes may be failing. */
    List<Alteration> alterations(Collection<SourceTable> tables, boolean throughFunction) {
        Map<TableName, TableName> unwanted = new LinkedHashMap<>();
        members().forEach(member -> unwanted.put(member, member));
        List<Alteration> additions = new ArrayList<>();
        for (SourceTable table : tables) {
            for (SourceTable.Member member : table.members()) {
                // A narrowed entry stays. The table would otherwise come back whole, with what someone meant to hide.
                if (table.unfit() != null && !table.narrowed()) {
                    unwanted.replace(member.name(), table.name());
                } else if (unwanted.remove(member.name()) == null && !table.narrowed()) {
                    additions.add(new Alteration(table.name(), alter("add", member.name())));
                }
            }
        }
        List<Alteration> all = new ArrayList<>();
        unwanted.forEach((member, table) -> all.add(new Alteration(
                table,
                throughFunction
                        ? "select %s.unpublish(%s);\n".formatted(name, Sql.literal(member.sql()))
                        : alter("drop", member))));
        all.addAll(additions);
        return all;
    }

    private String alter(String verb, TableName table) {
        return "alter publication %s %s table only %s;\n".formatted(name, verb, table.sql());
    }

    private List<TableName> members() {
        return primary.list("""
                        select nspname, relname
                        from pg_publication p join pg_publication_rel on prpubid = p.oid
                        join pg_class c on c.oid = prrelid join pg_namespace n on n.oid = relnamespace
                        where pubname = ?
                        """, row -> new TableName(row.getString(1), row.getString(2)), name);
    }

    /** Each list is for one transaction. */
    static List<List<Alteration>> inGroups(List<Alteration> alterations) {
        List<List<Alteration>> groups = new ArrayList<>();
        for (int from = 0; from < alterations.size(); from += TABLES_AT_A_TIME) {
            groups.add(alterations.subList(from, Math.min(alterations.size(), from + TABLES_AT_A_TIME)));
        }
        return groups;
    }

    static String sql(List<Alteration> group) {
        return group.stream().map(Alteration::sql).collect(joining());
    }

    /** Makes those alterations that it can, and returns why it could not make the others. It never waits long for a lock. */
    Map<TableName, Failure> alter(List<Alteration> alterations) {
        Map<TableName, Failure> refused = new HashMap<>();
        for (List<Alteration> group : inGroups(alterations)) {
            if (group.size() == 1 || attempt(group).isPresent()) {
                group.forEach(one -> attempt(List.of(one)).ifPresent(failure -> refused.put(one.table(), failure)));
            }
        }
        return refused;
    }

    private Optional<Failure> attempt(List<Alteration> group) {
        try {
            primary.untimed()
                    .transaction(handle ->
                            Sql.execute(handle.getConnection(), "set local lock_timeout = 200;\n" + sql(group)));
            return Optional.empty();
        } catch (Failure failure) {
            return Optional.of(failure);
        }
    }

    /** How it stands: its version, and how many tables it lists. */
    record State(PublicationVersion version, long members) {}

    /** Empty unless it exists, and publishes every kind of change to just the tables that it lists. */
    Optional<State> state() {
        return primary.find("""
                        select (select count(*) from pg_publication_rel where prpubid = p.oid)
                        from pg_publication p
                        where pubname = ? and pubinsert and pubupdate and pubdelete and pubtruncate and pubviaroot
                          and to_jsonb(p) ->> 'pubgencols' is distinct from 'n'
                          and not exists (select from pg_publication_namespace where pnpubid = p.oid)
                        """, long.class, name)
                .flatMap(members -> PublicationVersion.of(primary, name).map(version -> new State(version, members)));
    }

    /** Whether any table at all has a column list or a row filter there. */
    boolean isNarrowed() {
        return primary.exists("""
                select from pg_publication p join pg_publication_rel on prpubid = p.oid
                where pubname = ? and (prattrs is not null or prqual is not null)
                """, name);
    }
}
