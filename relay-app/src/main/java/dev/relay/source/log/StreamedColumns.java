package dev.relay.source.log;

import dev.relay.event.Column;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.PgOutput;
import dev.relay.staging.Registration;
import java.nio.ByteBuffer;
import java.util.List;

/** Reads the table's columns out of the replication stream, without consuming it. */
final class StreamedColumns {
    private StreamedColumns() {}

    /** Each distinct set of columns among the slot's next changes, with no positions. The slot must be idle. */
    static List<List<Column>> peek(Database primary, Registration pipeline, int changes) {
        return primary.query(handle ->
                handle.select("""
                        select distinct data from pg_logical_slot_peek_binary_changes(?::name, null, ?, 'proto_version', '1', 'publication_names', ?)
                        where get_byte(data, 0) = ascii('R')
                        """, pipeline.capture(), changes, pipeline.capture()).mapTo(byte[].class).list().stream()
                        .map(message -> (Message.Relation) PgOutput.decode(ByteBuffer.wrap(message)))
                        .filter(relation -> relation.oid() == pipeline.sourceOid())
                        .map(relation -> relation.attributes().stream()
                                .map(attribute ->
                                        Column.of(attribute.name(), 0, PgType.load(handle, attribute.type()), false))
                                .toList())
                        .toList());
    }
}
