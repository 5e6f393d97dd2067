package dev.relay.source.mongodb;

import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import dev.relay.failure.Failure;
import dev.relay.mongo.MongoFailures;
import dev.relay.postgres.TableName;
import org.bson.BSONException;
import org.bson.BsonDocument;
import org.bson.BsonType;
import org.bson.codecs.BsonDocumentCodec;
import org.bson.codecs.DecoderContext;
import org.bson.json.JsonParseException;
import org.bson.json.JsonReader;
import org.jspecify.annotations.Nullable;

/** A backfill's {@code --where}, which for MongoDB is a filter in Extended JSON. */
final class Conditions {
    private Conditions() {}

    /** No condition is the empty filter. */
    static BsonDocument parse(@Nullable String text) {
        if (text == null) {
            return new BsonDocument();
        }
        try (JsonReader json = new JsonReader(text)) {
            BsonDocument filter = new BsonDocumentCodec()
                    .decode(json, DecoderContext.builder().build());
            if (json.readBsonType() != BsonType.END_OF_DOCUMENT) {
                throw new JsonParseException("more follows the filter");
            }
            return filter;
        } catch (JsonParseException | BSONException | IllegalArgumentException notJson) {
            throw Failure.usage("for MongoDB, --where is one filter in JSON, such as '{\"state\": \"open\"}'.");
        }
    }

    /** For an error of a query that has a condition: whether asking again would be of no use. */
    static boolean areToBlame(MongoException error) {
        return error instanceof MongoCommandException
                && !MongoFailures.passes(error.getCode())
                && !MongoFailures.deniesAccess(error);
    }

    static String problem(TableName collection, MongoException error) {
        return "the filter fails on " + collection + ": " + ((MongoCommandException) error).getErrorCodeName()
                + " (code " + error.getCode() + "). Correct --where.";
    }
}
