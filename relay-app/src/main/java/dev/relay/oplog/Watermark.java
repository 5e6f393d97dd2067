package dev.relay.oplog;

import dev.relay.failure.Failure;
import org.bson.BsonDocument;
import org.bson.BsonTimestamp;
import org.bson.BsonValue;
import org.bson.Document;
import org.jspecify.annotations.Nullable;

/** How far the oplog has been converted, by its timestamps. Two dumps of one oplog usually overlap. */
final class Watermark {
    private final Warnings warnings;
    private @Nullable BsonTimestamp convertedUpTo;
    private int lastConverted;
    private @Nullable Entry latest;
    private long repeats;

    /** The time of the latest update, delete or command. An insert may come out of order, but not from before this. */
    private BsonTimestamp barrier = new BsonTimestamp();

    Watermark(Warnings warnings) {
        this.warnings = warnings;
    }

    /** Returns false for an entry that an earlier file had. */
    boolean advance(Entry entry) {
        if (!entry.fields().isTimestamp("ts")) {
            return true;
        }
        int order = convertedUpTo == null ? 1 : time(entry).compareTo(convertedUpTo);
        // A server never repeats a timestamp, but a hand-made file may.
        if (order < 0 || (order == 0 && fingerprint(entry) == lastConverted)) {
            repeats++;
            return false;
        }
        boolean insert = entry.op().equals("i");
        boolean ordered = !insert && mayChangeRows(entry);
        if (latest == null || time(entry).compareTo(time(latest)) >= 0) {
            latest = entry;
            barrier = ordered ? time(entry) : barrier;
        } else if (ordered || (insert && time(entry).compareTo(barrier) < 0)) {
            throw Failure.needsPerson("this entry is older than one before it, so changes would be applied in the"
                    + " wrong order. Export one server's oplog, oldest first. For dumps that overlap, use --state");
        }
        return true;
    }

    void reportRepeats() {
        if (repeats > 0) {
            warnings.once("skipped " + repeats
                    + " of its entries, since the state file has already reached their timestamps");
        }
    }

    Document save() {
        BsonTimestamp time = latest == null ? convertedUpTo : time(latest);
        int fingerprint = latest == null ? lastConverted : fingerprint(latest);
        return time == null ? new Document() : new Document("ts", time.getValue()).append("fingerprint", fingerprint);
    }

    void restore(Document saved) {
        if (!saved.isEmpty()) {
            convertedUpTo = new BsonTimestamp(saved.get("ts", Number.class).longValue());
            lastConverted = saved.getInteger("fingerprint");
        }
    }

    private static boolean mayChangeRows(Entry entry) {
        return !IgnoredEntries.includes(entry)
                && !(entry.op().equals("c") && CommandTranslator.name(entry.o()).contains("Index"));
    }

    private static BsonTimestamp time(Entry entry) {
        return entry.fields().getTimestamp("ts");
    }

    /** Of the names in {@code o} and the values that every saved form spells alike. */
    private static int fingerprint(Entry entry) {
        return fingerprint(entry.fields().get("o", new BsonDocument()))
                ^ fingerprint(entry.fields().get("o2", new BsonDocument()));
    }

    private static int fingerprint(BsonValue value) {
        if (value.isDocument()) {
            return value.asDocument().entrySet().stream()
                    .mapToInt(member -> (member.getKey().hashCode() * 31) ^ fingerprint(member.getValue()))
                    .sum();
        } else if (value.isArray()) {
            return value.asArray().stream().mapToInt(Watermark::fingerprint).reduce(1, (sum, next) -> 31 * sum + next);
        } else if (value.isNumber()) {
            return Double.hashCode(value.asNumber().doubleValue());
        }
        return value.isString() || value.isObjectId() || value.isBoolean()
                ? value.toString().hashCode()
                : 0;
    }
}
