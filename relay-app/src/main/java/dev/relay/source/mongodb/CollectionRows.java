package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import dev.relay.failure.Failure;
import dev.relay.mongo.MongoServer;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.SourceRows;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** A source's documents, for {@code verify} and {@code backfill}. */
record CollectionRows(MongoServer server, Scope scope) implements SourceRows {
    private static final int CHUNK_DOCUMENTS = 500;
    private static final int LARGE_BYTES = 16 << 10;

    @Override
    public long count(TableName table, @Nullable String condition, boolean exactly) {
        BsonDocument filter = Conditions.parse(condition);
        return reading(reader -> {
            try {
                reader.tryOut(table, filter);
                return exactly ? reader.count(table, filter) : catalog().estimate(table);
            } catch (MongoException error) {
                throw condition != null && Conditions.areToBlame(error)
                        ? Failure.usage(Conditions.problem(table, error))
                        : error;
            }
        });
    }

    @Override
    public void scan(TableName table, Consumer<List<ChangeEvent>> rows) {
        String next = null;
        do {
            String after = next;
            DocumentReader.Chunk chunk = reading(reader -> reader.chunk(table, new BsonDocument(), after));
            if (!chunk.documents().isEmpty()) {
                rows.accept(chunk.documents().stream()
                        .map(found -> row(table, found))
                        .toList());
            }
            next = chunk.next();
        } while (next != null);
    }

    @Override
    public void read(TableName table, Set<String> keys, Consumer<List<ChangeEvent>> rows) {
        Set<String> seen = new HashSet<>();
        List<ChangeEvent> chunk = new ArrayList<>();
        reading(reader -> reader.byKeys(table, keys, found -> {
            ChangeEvent row = row(table, found);
            if (!seen.add(row.key())) {
                throw Failure.needsPerson(RepeatedIds.problem(table));
            }
            chunk.add(row);
            // A large document goes at once, so that a chunk stays small.
            if (chunk.size() >= CHUNK_DOCUMENTS || found.getByteBuffer().remaining() > LARGE_BYTES) {
                rows.accept(List.copyOf(chunk));
                chunk.clear();
            }
            return true;
        }));
        rows.accept(chunk);
    }

    private static ChangeEvent row(TableName table, RawBsonDocument document) {
        return Documents.whole(ChangeEvent.Op.READ, table, document, ChangeEvent.Commit.NONE);
    }

    private <T> T reading(Function<DocumentReader, T> work) {
        return server.call(() -> {
            try (DocumentReader reader = new DocumentReader(server.client())) {
                return work.apply(reader.notBefore(catalog().now()));
            }
        });
    }

    private CollectionCatalog catalog() {
        return new CollectionCatalog(server.client(), scope);
    }
}
