package dev.relay.oplog;

import java.util.Set;

/** The oplog entries that change no document: those that mongorestore skips, and the server's others of that kind. */
final class IgnoredEntries {
    /**
     * No-ops; inserts, updates and deletes in the storage engine's own tables; encryption keys; the keys of global
     * indexes; and the notice of a database that servers wrote before 4.0.
     */
    private static final Set<String> OPS = Set.of("n", "ci", "cu", "cd", "km", "xi", "xd", "db");

    private static final Set<String> COMMANDS = Set.of("""
            startIndexBuild abortIndexBuild setMultikeyMetadata collMod dbCheck dropIdent initReplicatedFastCount
            createDatabaseMetadata dropDatabaseMetadata modifyCollectionShardingIndexCatalog createGlobalIndex
            dropGlobalIndex upgradeDowngradeViewlessTimeseries""".split("\\s+"));

    private IgnoredEntries() {}

    static boolean isCommand(String name) {
        return COMMANDS.contains(name);
    }

    static boolean includes(Entry entry) {
        return entry.op().equals("c") ? isCommand(CommandTranslator.name(entry.o())) : OPS.contains(entry.op());
    }
}
