package dev.relay.encoding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.relay.event.TableSchema;
import dev.relay.postgres.PgJson;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** Reduces a table's rows to numbers that are equal if the rows' own columns are. */
public final class RowDigest {
    private final boolean isCollection;
    private final Set<String> enrichments;

    public RowDigest(TableSchema table, List<String> enrichments) {
        this.isCollection = table.isCollection();
        // An enrichment never replaces a column of its name.
        this.enrichments = enrichments.stream()
                .filter(name -> table.column(name).isEmpty())
                .collect(toSet());
    }

    /**
     * A document must be the same to the byte. A row's columns may come in any order, as they do from partitions, and a
     * missing one equals NULL, as it does in a record from before the column was added.
     */
    public long of(byte[] json) {
        if (isCollection) {
            return hash(json);
        }
        long sum = 0;
        try (JsonParser parser = PgJson.FACTORY.createParser(json)) {
            parser.nextToken();
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                if (parser.nextToken() == JsonToken.VALUE_NULL || enrichments.contains(name)) {
                    parser.skipChildren();
                } else {
                    sum += hash(member(name, parser).getBytes(UTF_8));
                }
            }
            return sum;
        } catch (IOException notJson) {
            return hash(json);
        }
    }

    /** 64 bits of MD5. A UUID's halves each have a few fixed bits, but in different places. */
    public static long hash(byte[] bytes) {
        UUID digest = UUID.nameUUIDFromBytes(bytes);
        return digest.getMostSignificantBits() ^ digest.getLeastSignificantBits();
    }

    /** Spells a member by its tokens, so that white space and escapes count for nothing. */
    private static String member(String name, JsonParser parser) throws IOException {
        StringBuilder tokens = new StringBuilder(name).append('\0');
        int depth = 0;
        do {
            JsonToken token = parser.currentToken();
            depth += token.isStructStart() ? 1 : token.isStructEnd() ? -1 : 0;
            tokens.append(token.id()).append(':').append(parser.getTextLength()).append(':');
            tokens.append(parser.getText());
        } while (depth > 0 && parser.nextToken() != null);
        return tokens.toString();
    }
}
