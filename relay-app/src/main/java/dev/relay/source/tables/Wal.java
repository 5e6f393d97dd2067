package dev.relay.source.tables;

import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Waits;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.PgOutput;
import dev.relay.source.slot.Slot;
import dev.relay.staging.Registration;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.PGReplicationStream;

/** The connection that reads a slot. One thread. */
final class Wal implements AutoCloseable {
    private static final Duration PING = Duration.ofSeconds(1);

    /** For a message that stops halfway. A primary that has gone altogether fails the pings. */
    private static final Duration SILENCE = Duration.ofSeconds(60);

    private final Database primary;
    private final SourceEncoding encoding;
    private final String slot;
    private final Connection connection;
    private final PGReplicationStream stream;
    private final Interval ping = new Interval(PING);
    private final Interval senderCheck = new Interval(Duration.ofSeconds(10));

    private Wal(
            Database primary, SourceEncoding encoding, String slot, Connection connection, PGReplicationStream stream) {
        this.primary = primary;
        this.encoding = encoding;
        this.slot = slot;
        this.connection = connection;
        this.stream = stream;
        // The sender takes the slot only after it has answered.
        senderCheck.restart();
    }

    /** The caller holds the capture lease, so any other reader of the slot is frozen or cut off, and is ended here. */
    static Wal open(Database primary, SourceEncoding encoding, Registration pipeline, long from) {
        String slot = pipeline.capture();
        BooleanSupplier free = () -> primary.one("""
                select count(pg_terminate_backend(active_pid)) = 0 from pg_replication_slots where slot_name = ? and active
                """, boolean.class, slot);
        if (!Waits.until(Duration.ofSeconds(5), free)) {
            throw Failure.unavailable("the slot " + slot + " is still in use on " + primary + ".");
        }
        try {
            Connection connection = primary.replication(SILENCE);
            try {
                // The position counts on the recorded timeline. After a failover, an inspection must come first.
                String timeline = Sql.rows(connection, "IDENTIFY_SYSTEM").get(0).get(1);
                if (Integer.parseInt(timeline) != Integer.parseInt(pipeline.primaryTimeline(), 16)) {
                    throw new SQLException("it has just failed over", "57P03");
                }
                Sql.execute(connection, "set client_encoding = " + encoding.sent());
                var api = connection.unwrap(PGConnection.class).getReplicationAPI();
                PGReplicationStream stream = api.replicationStream()
                        .logical()
                        .withSlotName(slot)
                        .withStartPosition(LogSequenceNumber.valueOf(from))
                        .withSlotOption("proto_version", 1)
                        .withSlotOption("publication_names", slot)
                        .withAutomaticFlush(false)
                        .start();
                return new Wal(primary, encoding, slot, connection, stream);
            } catch (SQLException error) {
                connection.close();
                throw error;
            }
        } catch (SQLException error) {
            throw primary.failure(error);
        }
    }

    /** Null if nothing has arrived. */
    @Nullable
    Message next() {
        try {
            ByteBuffer message = stream.readPending();
            if (message == null && (stream.isClosed() || (senderCheck.due() && !hasSender()))) {
                throw Failure.unavailable(primary + " has ended the replication stream, as when it shuts down.");
            }
            if (message == null && ping.due()) {
                stream.forceUpdateStatus();
            }
            return message == null ? null : PgOutput.decode(message, encoding.charset());
        } catch (SQLException error) {
            throw primary.failure(error);
        }
    }

    /** A connection that a firewall has dropped is just silent at this end, but the primary gives up on it. */
    private boolean hasSender() {
        return Slot.find(primary, slot).filter(Slot::active).isPresent();
    }

    /** Once nothing more has arrived, and outside a transaction: all that committed before this has been read. */
    long reached() {
        return stream.getLastReceiveLSN().asLong();
    }

    /** Lets the primary discard the WAL up to here. */
    void confirm(long lsn) {
        stream.setFlushedLSN(LogSequenceNumber.valueOf(lsn));
        stream.setAppliedLSN(LogSequenceNumber.valueOf(lsn));
        try {
            stream.forceUpdateStatus();
        } catch (SQLException error) {
            throw primary.failure(error);
        }
    }

    /** Closing the stream itself would first read a large transaction to its end. */
    @Override
    public void close() {
        Sql.closeQuietly(connection);
    }
}
