package dev.relay.sink.file;

import static java.util.stream.Collectors.joining;

import dev.relay.encoding.bson.Write;
import org.bson.BsonString;

/** A write as one line for the Mongo shell. */
final class MongoStatement {
    /**
     * Reads a raw document. A transaction cannot copy one within the server, and the shell's own reading would reorder
     * keys, round numbers' types and take some sub-documents for references.
     */
    private static final String READ_EXACTLY = """
            (raw => {
              let at = 0;
              const take = size => raw.subarray(at, at += size);
              const fields = () => {
                const all = [];
                for (at += 4; raw[at++]; ) {
                  const type = raw[at - 1], name = take(raw.indexOf(0, at) - at).toString();
                  at++;
                  all.push([name, read[type]()]);
                }
                return all;
              };
              const read = {
                1: () => Double(take(8).readDoubleLE()),
                2: () => take(take(4).readInt32LE()).toString().slice(0, -1),
                3: () => new Map(fields()),
                4: () => fields().map(field => field[1]),
                5: () => { const size = take(4).readInt32LE(), kind = raw[at++]; return BinData(kind, take(size).toString("base64")); },
                8: () => raw[at++] == 1,
                9: () => { const millis = Number(take(8).readBigInt64LE()); return Object.assign(new Date(0), {getTime: () => millis}); },
                10: () => null,
                16: () => NumberInt(take(4).readInt32LE()),
                18: () => NumberLong(String(take(8).readBigInt64LE())),
                19: () => Decimal128(take(16))
              };
              return read[3]();
            })""".replaceAll("\\s+", " ");

    private MongoStatement() {}

    /** {@code database} is JavaScript for the database to write to. */
    static String of(Write packed, String database) {
        Write write = packed.unpacked();
        String collection = database + ".getCollection(" + ShellLiteral.of(new BsonString(write.collection())) + ")";
        String filter = ShellLiteral.of(write.filter());
        return switch (write.kind()) {
            case REPLACE ->
                write.needsPipeline() || FarDates.anyIn(write.document())
                        ? "%s.updateOne(%s, [%s], {upsert: true});\n".formatted(collection, filter, stages(write))
                        : "%s.replaceOne(%s, %s, {upsert: true});\n"
                                .formatted(collection, filter, ShellLiteral.of(write.document()));
            case PATCH -> "%s.updateOne(%s, [%s]);\n".formatted(collection, filter, stages(write));
            // The former document goes first, since a unique index would not have both.
            case MOVE ->
                """
                    for (const former of %1$s.find({"_id": %2$s}, {}, {raw: true}).toArray()) { %1$s.deleteOne({"_id": %2$s}); \
                    %1$s.updateOne(%3$s, [{"$replaceWith": {"$mergeObjects": [{"$literal": %4$s(former)}, {"_id": "$_id"}]}}, %5$s], {upsert: true}); }
                    """.formatted(collection, ShellLiteral.of(write.formerId()), filter, READ_EXACTLY, stages(write));
            case DELETE -> "%s.deleteOne(%s);\n".formatted(collection, filter);
            case TRUNCATE -> "%s.deleteMany(%s);\n".formatted(collection, ShellLiteral.of(write.document()));
            case ERASE -> throw new IllegalStateException("only a log has these");
        };
    }

    private static String stages(Write write) {
        return write.pipeline().stream()
                .map(FarDates::without)
                .map(ShellLiteral::of)
                .collect(joining(", "));
    }
}
