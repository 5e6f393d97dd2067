package dev.relay.source.slot;

import org.postgresql.replication.LogSequenceNumber;

/** Converts between a WAL position's number and its text, such as {@code 0/16B3748}. */
public final class Lsn {
    private Lsn() {}

    public static long parse(String text) {
        return LogSequenceNumber.valueOf(text).asLong();
    }

    public static String text(long lsn) {
        return LogSequenceNumber.valueOf(lsn).asString();
    }
}
