package dev.relay.documents;

import static java.util.Objects.requireNonNull;

import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;

/** Single values as relaxed Extended JSON, on one line, with every control character escaped. */
public final class ExtendedJson {
    private static final int MAX_MENTION = 120;

    private ExtendedJson() {}

    static String of(BsonValue value) {
        // The library writes only whole documents.
        String wrapped = new BsonDocument("v", value).toJson();
        return wrapped.substring("{\"v\": ".length(), wrapped.length() - 1);
    }

    /** Reads any form: relaxed, canonical or legacy. Throws the library's unchecked exceptions. */
    public static BsonValue parse(String json) {
        return requireNonNull(BsonDocument.parse("{\"v\": " + json + "}").get("v"));
    }

    static String of(String text) {
        return of(new BsonString(text));
    }

    /** A name from the input, made safe and short enough for a message. */
    public static String mention(String name) {
        return of(name.length() > MAX_MENTION ? name.substring(0, MAX_MENTION) + "..." : name);
    }
}
