package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.postgres.JsonBuffer;
import java.util.Base64;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** A MongoDB document, which capture has staged as base64 of its BSON, since JSON would lose types. It has no columns. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record BsonRow(TableSchema schema, byte[] base64) implements Row {
    @Override
    public int size() {
        return base64.length;
    }

    @Override
    public byte @Nullable [] input(int column) {
        throw new IndexOutOfBoundsException(column);
    }

    @Override
    public void writeJson(int column, JsonBuffer out) {
        throw new IndexOutOfBoundsException(column);
    }

    @Override
    public void openJson(JsonBuffer out) {
        byte[] json = json();
        out.append(json, 0, json.length - 1);
    }

    /** Relaxed Extended JSON. */
    @Override
    public byte[] json() {
        return Documents.json(new RawBsonDocument(bson())).getBytes(UTF_8);
    }

    byte[] bson() {
        return Base64.getDecoder().decode(base64);
    }
}
