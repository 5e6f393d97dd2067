package dev.relay.sink.mongodb;

import com.mongodb.MongoException;
import dev.relay.encoding.bson.Unwritable;
import dev.relay.mongo.MongoFailures;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bson.BsonMaximumSizeExceededException;

/** MongoDB has turned writes away for what they are, not for how it is doing. The reason quotes no value. */
record Refusal(Cause cause, String reason) {
    enum Cause {
        DUPLICATE,
        DOCUMENT,
        /** The transaction, as a whole. */
        TOO_LARGE
    }

    /** How the reason for a duplicate begins. */
    static final String DUPLICATE_KEY = "duplicate key: another document has the same value in the unique index";

    private static final Pattern INDEX = Pattern.compile(" index: (.{1,200}?) (?:dup key|collation)");

    /** A server ends a transaction after 60 seconds, and the next request only hears that there is none. */
    private static final Duration NEAR_THE_LIMIT = Duration.ofSeconds(55);

    private static final String TOO_LONG = "it takes longer than MongoDB's transactionLifetimeLimitSeconds";

    /** Empty if the writes are not to blame. */
    static Optional<Refusal> of(RuntimeException error, Duration taken) {
        if (error instanceof Unwritable unwritable) {
            return document(unwritable.reason());
        }
        int code = error instanceof MongoException mongo ? MongoFailures.code(mongo) : 0;
        return switch (error instanceof BsonMaximumSizeExceededException ? 10334 : code) {
            case 11000 -> {
                Matcher index = INDEX.matcher(String.valueOf(error.getMessage()));
                yield Optional.of(
                        new Refusal(Cause.DUPLICATE, DUPLICATE_KEY + (index.find() ? " " + index.group(1) : "")));
            }
            case 121 -> document("the document failed validation by the collection's validator");
            case 10334, 17419, 17420 -> document("the document would be over MongoDB's limit of 16 MB");
            case 15 -> document("the document is nested too deep for MongoDB");
            case 22, 52, 53, 55, 56, 57 -> document("MongoDB refuses the document's id or a name (code " + code + ")");
            case 2, 171, 201, 13026, 13027, 13067, 13068, 16746, 16755, 16756, 16766, 17261, 17262, 17280 ->
                document("MongoDB cannot store or index a value of the document (code " + code
                        + "). Look at the collection's indexes");
            case 257, 388 -> tooLarge("it does not fit MongoDB's cache");
            case 290 -> tooLarge(TOO_LONG);
            case 251, 11601 -> taken.compareTo(NEAR_THE_LIMIT) > 0 ? tooLarge(TOO_LONG) : Optional.empty();
            default -> Optional.empty();
        };
    }

    private static Optional<Refusal> document(String reason) {
        return Optional.of(new Refusal(Cause.DOCUMENT, reason));
    }

    private static Optional<Refusal> tooLarge(String reason) {
        return Optional.of(new Refusal(Cause.TOO_LARGE, reason));
    }
}
