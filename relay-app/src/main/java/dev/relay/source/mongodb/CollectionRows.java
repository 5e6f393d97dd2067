package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import dev.relay.event.Change;
import dev.relay.event.Documents;
import dev.relay.failure.Failure;
import dev.relay.mongo.MongoServer;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.SourceRows;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** A source's documents, for {@code verify} and {@code backfill}. */
record CollectionRows(MongoServer server, Scope scope) implements SourceRows {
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
    public void scan(TableName table, Consumer<List<Change>> rows) {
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
    public List<Change> read(TableName table, Collection<String> keys) {
        List<Change> rows = new ArrayList<>();
        reading(reader -> reader.byKeys(table, Set.copyOf(keys), found -> rows.add(row(table, found))));
        if (rows.stream().map(Change::key).distinct().count() < rows.size()) {
            throw Failure.needsPerson(RepeatedIds.problem(table));
        }
        return rows;
    }

    private static Change row(TableName table, RawBsonDocument document) {
        return Documents.whole(Change.Op.READ, table, document, Change.Commit.NONE);
    }

    private <T> T reading(Function<DocumentReader, T> work) {
        return server.call(() -> {
            try (DocumentReader reader = new DocumentReader(server.client())) {
                return work.apply(reader.notBefore(catalog().now()));
            }
        });
    }

    private Catalog catalog() {
        return new Catalog(server.client(), scope);
    }
}
