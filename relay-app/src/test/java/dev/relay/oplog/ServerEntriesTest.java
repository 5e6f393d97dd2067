package dev.relay.oplog;

import static dev.relay.oplog.Oplogs.command;
import static dev.relay.oplog.Oplogs.convert;
import static dev.relay.oplog.Oplogs.inTransaction;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Entries that only some servers write: their own bookkeeping, and the document keys of sharded collections. */
class ServerEntriesTest {
    private static final String IN_EUROPE =
            "{op: 'i', ns: 'shop.item', o: {_id: 1, at: {zone: 'eu'}}, o2: {'at.zone': 'eu', _id: 1}}";
    private static final String IN_ASIA = IN_EUROPE.replace("eu", "as");
    private static final String CHANGED_IN_ASIA =
            "{op: 'u', ns: 'shop.item', o: {$v: 2, diff: {i: {n: 1}}}, o2: {'at.zone': 'as', _id: 1}}";
    private static final String DELETED_IN_ASIA = "{op: 'd', ns: 'shop.item', o: {'at.zone': 'as', _id: 1}}";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "op: 'ci', ns: 'admin.$container', container: 'index-1', o: {k: 1, v: BinData(0, 'AA==')}",
                "op: 'cu', ns: 'shop.item', container: 'index-1', o: {k: 1}",
                "op: 'cd', ns: '', container: 'index-1', o: {k: 1}",
                "op: 'km', o: {keyId: 1}",
                "op: 'xi', ns: 'shop.$cmd', o: {ik: {a: 1}, dk: {_id: 1}}",
                "op: 'c', ns: 'shop.$cmd', o: {setMultikeyMetadata: 'shop.item', idxName: 'a_1', paths: {}}",
                "op: 'c', ns: 'shop.$cmd', o: {idxName: 'a_1', paths: {}, setMultikeyMetadata: 'shop.item'}",
                "op: 'c', ns: 'shop.$cmd', o: {dropIdent: 'collection-7'}",
                "op: 'c', ns: 'shop.$cmd', o: {db: {}, createDatabaseMetadata: 'shop'}",
                "op: 'c', ns: 'shop.$cmd', o: {dropDatabaseMetadata: 'shop'}",
                "op: 'c', ns: 'shop.$cmd', o: {dbCheck: 'item', type: 'batch'}",
                "op: 'i', ns: '__mdb_internal_atlas.canary', o: {_id: 1}"
            })
    void anEntryThatChangesNoDocumentIsSkippedWhereverItStands(String fields) {
        String first = "{ts: Timestamp(5, 1), op: 'i', ns: 'shop.item', o: {_id: 1}}";
        String second = "{op: 'i', ns: 'shop.item', o: {_id: 2}}";

        assertThat(convert(
                                first,
                                "{ts: Timestamp(4, 1), " + fields + "}",
                                inTransaction(1, "{applyOps: [{" + fields + "}]}"),
                                inTransaction(2, "{applyOps: [{" + fields + "}, " + second + "]}"))
                        .lines())
                .containsExactly(
                        "CREATE SCHEMA shop;",
                        "CREATE TABLE shop.item (_id VARCHAR(255) PRIMARY KEY);",
                        "INSERT INTO shop.item (_id) VALUES ('1');",
                        "BEGIN;",
                        "INSERT INTO shop.item (_id) VALUES ('2');",
                        "COMMIT;");
    }

    @Test
    void aChangeToAnotherShardsDocumentWithTheSameIdIsRefused() {
        for (String other : new String[] {IN_ASIA, CHANGED_IN_ASIA, DELETED_IN_ASIA}) {
            assertThatThrownBy(() -> convert(IN_EUROPE, other))
                    .hasMessageContainingAll("entry 2", "different shard keys", "each shard's oplog by itself");
        }
    }

    @Test
    void anIdMayPassFromOneShardKeyToAnother() {
        String moved =
                "{op: 'u', ns: 'shop.item', o: {$v: 2, diff: {sat: {u: {zone: 'as'}}}}, o2: {'at.zone': 'eu', _id: 1}}";
        String refined = CHANGED_IN_ASIA.replace("_id: 1", "_id: 1, n: 1");

        assertThat(convert(
                                IN_EUROPE,
                                moved,
                                CHANGED_IN_ASIA,
                                refined,
                                DELETED_IN_ASIA,
                                IN_EUROPE,
                                command("{drop: 'item'}"),
                                IN_ASIA)
                        .lines())
                .filteredOn(line -> line.startsWith("INSERT"))
                .hasSize(3)
                .endsWith("INSERT INTO shop.item (_id, at__zone) VALUES ('1', 'as');");
    }
}
