package dev.relay.sink.mongodb;

import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.ReplaceOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.UpdateOneModel;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.WriteModel;
import dev.relay.encoding.bson.Ids;
import dev.relay.encoding.bson.RowDocuments;
import dev.relay.encoding.bson.Write;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;

/** Gathers writes and sends them in few requests. Each document's writes become one, so that their order is free. */
final class Bulk {
    /** How to send, from the fastest to the surest. A duplicate key is the reason to try the next. */
    enum Manner {
        /** What is probably new is inserted, which costs the server a fraction of an upsert. */
        INSERTING,
        UPSERTING,
        /** For rows that hand a unique value on to each other. */
        ONE_BY_ONE
    }

    private static final BulkWriteOptions UNORDERED = new BulkWriteOptions().ordered(false);
    private static final ReplaceOptions OR_INSERT = new ReplaceOptions().upsert(true);

    private record Pending(Write write, boolean fresh) {}

    private final MongoSession session;
    private final Manner manner;
    private final Map<String, Map<Object, Pending>> pending = new LinkedHashMap<>();

    Bulk(MongoSession session, Manner manner) {
        this.session = session;
        this.manner = manner;
    }

    /** Takes any write but a MOVE. */
    void add(Write write, boolean fresh) {
        if (write.kind() == Write.Kind.TRUNCATE) {
            pending.remove(write.collection());
            session.collection(write.collection()).deleteMany(session.handle(), write.document());
        } else if (write.kind() == Write.Kind.ERASE) {
            send();
            session.collection(write.collection()).deleteMany(session.handle(), write.document());
        } else {
            pending.computeIfAbsent(write.collection(), name -> new LinkedHashMap<>())
                    .merge(
                            Ids.comparable(write.id()),
                            new Pending(write, fresh),
                            (earlier, later) -> new Pending(after(earlier.write(), write), earlier.fresh()));
        }
        if (manner == Manner.ONE_BY_ONE) {
            send();
        }
    }

    private static Write after(Write earlier, Write later) {
        if (later.kind() != Write.Kind.PATCH) {
            return later;
        }
        return earlier.kind() == Write.Kind.DELETE
                ? earlier
                : Write.of(
                        earlier.kind(),
                        later.collection(),
                        later.id(),
                        RowDocuments.merged(earlier.document(), later.document()));
    }

    void send() {
        pending.forEach((collection, writes) -> send(collection, List.copyOf(writes.values())));
        pending.clear();
    }

    /** Deletes go first, since they may free a value of a unique index. */
    private void send(String collection, List<Pending> writes) {
        List<BsonValue> deleted = new ArrayList<>();
        Map<Class<?>, Request> requests = new LinkedHashMap<>();
        for (Pending each : writes) {
            if (each.write().kind() == Write.Kind.DELETE) {
                deleted.add(each.write().id());
            }
        }
        session.delete(collection, deleted);
        for (Pending each : writes) {
            if (each.write().kind() != Write.Kind.DELETE) {
                WriteModel<BsonDocument> model = model(each.write(), each.fresh() && manner == Manner.INSERTING);
                requests.computeIfAbsent(model.getClass(), kind -> new Request(collection))
                        .add(
                                model,
                                ((RawBsonDocument) each.write().document())
                                        .getByteBuffer()
                                        .remaining());
            }
        }
        requests.values().forEach(Request::send);
    }

    /**
     * Writes of one kind that fit one message. The driver would go on to a second message after an error has ended the
     * transaction, and then only report that there is none.
     */
    private final class Request {
        private static final int MAX_WRITES = 20_000;
        private static final int MAX_BYTES = 8 << 20;

        private final String collection;
        private final List<WriteModel<BsonDocument>> models = new ArrayList<>();
        private long bytes;

        Request(String collection) {
            this.collection = collection;
        }

        void add(WriteModel<BsonDocument> model, int size) {
            models.add(model);
            bytes += size;
            if (models.size() == MAX_WRITES || bytes > MAX_BYTES) {
                send();
            }
        }

        void send() {
            if (!models.isEmpty()) {
                session.collection(collection).bulkWrite(session.handle(), models, UNORDERED);
            }
            models.clear();
            bytes = 0;
        }
    }

    private static WriteModel<BsonDocument> model(Write write, boolean insert) {
        boolean whole = write.kind() == Write.Kind.REPLACE;
        if (whole && insert) {
            return new InsertOneModel<>(write.document());
        }
        return write.needsPipeline()
                ? new UpdateOneModel<>(write.filter(), write.pipeline(), new UpdateOptions().upsert(whole))
                : new ReplaceOneModel<>(write.filter(), write.document(), OR_INSERT);
    }
}
