package dev.relay.source.slot;

import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;

/** What a primary must offer to any pipeline that reads a slot there. */
public class Prerequisites {
    static final String NAME_THE_STANDBYS =
            "Name the real standbys in synchronous_standby_names in place of *, and reload.";

    protected final Database primary;
    protected final Findings findings;

    public Prerequisites(Database primary, Findings findings) {
        this.primary = primary;
        this.findings = findings;
    }

    /** {@code slotWaits} says when this kind of pipeline stops reading its slot. */
    public final void checkPrimarySettings(String slotWaits, boolean waitsForWriters) {
        require(
                primary,
                "current_setting('wal_level') = 'logical'",
                "has a wal_level that is not logical. Run ALTER SYSTEM SET wal_level = logical there, and restart it.");
        require(
                primary,
                "current_setting('synchronous_standby_names') !~ '[*]'",
                "would take Relay's reader for a synchronous standby, and every commit would wait for it. "
                        + NAME_THE_STANDBYS);
        advise(
                primary,
                "current_setting('max_slot_wal_keep_size') <> '-1'",
                "keeps WAL without limit while " + slotWaits + ". Cap that with max_slot_wal_keep_size.");
        if (waitsForWriters) {
            advise(
                    primary,
                    "pg_has_role('pg_read_all_stats', 'usage')",
                    "hides other sessions from Relay's role, so enrichment may wait for transactions that are merely open. GRANT pg_read_all_stats to it.");
        }
    }

    /** Only a warning, since such a database may hold nothing but valid text. The other encodings give every byte a character. */
    public final void checkEncoding(TableName table) {
        String encoding = primary.one("show server_encoding", String.class);
        if (!encoding.matches("UTF8|LATIN([124-9]|10)|ISO_8859_5|KOI8.|WIN866|WIN1256")) {
            findings.warning(primary + " has the encoding " + encoding
                    + ", and a row with bytes that cannot be converted to UTF8 would stop replication of " + table
                    + ". Move to a database with ENCODING 'UTF8', or refuse such rows: ALTER TABLE " + table.sql()
                    + " ADD CHECK (convert_to(" + Sql.identifier(table.name())
                    + ".*::text, 'UTF8') IS NOT NULL) NOT VALID");
        }
    }

    public final void checkOwner(long oid, TableName table) {
        requireRight(
                "pg_has_role((select relowner from pg_class where oid = " + oid + "), 'usage')",
                "lets only the owner of " + table + " publish it. Run setup as that role");
    }

    public final void checkNewPublication() {
        requireRight(
                "has_database_privilege(current_database(), 'create')",
                "does not let Relay's role create a publication. GRANT CREATE ON DATABASE to it");
    }

    public final void checkNewSlot() {
        require(
                primary,
                "(select rolsuper or rolreplication from pg_roles where rolname = current_user)"
                        + " or coalesce(pg_has_role(to_regrole('rds_replication'), 'usage'), false)",
                "does not let Relay's role replicate. Run ALTER ROLE … REPLICATION there.");
        require(
                primary,
                "(select count(*) from pg_replication_slots) < current_setting('max_replication_slots')::int",
                "has no replication slot free. Drop one that is unused, or raise max_replication_slots and restart.");
        // Each of Relay's slots needs a sender, also one whose subscription has yet to log in.
        require(primary, """
                (with own as (select * from pg_replication_slots where starts_with(slot_name, 'relay_'))
                 select (select count(*) from own) + count(*) from pg_stat_replication
                 where not exists (select from own where active_pid = pid or slot_name = application_name)
                ) < current_setting('max_wal_senders')::int""", "has no WAL sender free. Raise max_wal_senders and restart.");
    }

    protected final void require(Database server, String condition, String otherwise) {
        if (!server.holds(condition)) {
            findings.problem(server + " " + otherwise);
        }
    }

    private void requireRight(String condition, String otherwise) {
        if (!primary.holds(condition)) {
            findings.missingRight(primary + " " + otherwise + ", or give a DBA: relay setup --print primary");
        }
    }

    protected final void advise(Database server, String condition, String otherwise) {
        if (!server.holds(condition)) {
            findings.warning(server + " " + otherwise);
        }
    }
}
