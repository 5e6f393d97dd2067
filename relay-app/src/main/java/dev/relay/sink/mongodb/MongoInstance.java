package dev.relay.sink.mongodb;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.exists;
import static com.mongodb.client.model.Filters.gte;
import static com.mongodb.client.model.Filters.in;
import static java.util.Objects.requireNonNull;

import com.mongodb.client.model.FindOneAndUpdateOptions;
import com.mongodb.client.model.ReturnDocument;
import com.mongodb.client.model.Updates;
import dev.relay.encoding.bson.CollectionTemplate;
import dev.relay.event.Origin;
import dev.relay.postgres.TableName;
import dev.relay.sink.SinkInstance;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import org.bson.BsonDocument;
import org.bson.conversions.Bson;

/** The database's name and one sink's counter, among Relay's own records. */
final class MongoInstance implements SinkInstance {
    private static final String STORE = "store";
    private static final String WRITES = "writes";

    private final MongoSession session;
    private final Origin origin;
    private final CollectionTemplate collections;
    private final String counter;
    private final Canary canary;

    MongoInstance(MongoSession session, MongoSinkConfig config, Origin origin) {
        this.session = session;
        this.origin = origin;
        this.collections = config.collections();
        this.counter = WRITES + " " + origin.capture() + " " + config.name();
        this.canary = new Canary(session, origin, config.name());
    }

    Canary canary() {
        return canary;
    }

    /** The database's name, which is made now if it has none. */
    static String requireName(MongoSession session) {
        Bson name = Updates.setOnInsert("name", UUID.randomUUID().toString());
        return session.server()
                .call(() -> requireNonNull(session.records().findOneAndUpdate(eq(STORE), name, after(true)))
                        .getString("name")
                        .getValue());
    }

    private static FindOneAndUpdateOptions after(boolean upsert) {
        return new FindOneAndUpdateOptions().upsert(upsert).returnDocument(ReturnDocument.AFTER);
    }

    @Override
    public String name() {
        return session.server().call(() -> {
            BsonDocument record = session.records().find(eq(STORE)).first();
            return record == null ? "" : record.getString("name").getValue();
        });
    }

    @Override
    public long writes() {
        return session.server().call(() -> {
            BsonDocument record = session.records().find(eq(counter)).first();
            return record == null || canary.hasReturned()
                    ? 0
                    : record.getNumber(WRITES).longValue();
        });
    }

    /** It is no part of a transaction, in which it would make workers collide. */
    @Override
    public OptionalLong countWrite(long atLeast) {
        boolean first = atLeast == 0;
        return session.server().call(() -> {
            BsonDocument record = !canary.renew(first)
                    ? null
                    : session.records()
                            .findOneAndUpdate(
                                    first ? eq(counter) : and(eq(counter), gte(WRITES, atLeast)),
                                    Updates.combine(
                                            Updates.inc(WRITES, 1L), Updates.setOnInsert("capture", origin.capture())),
                                    after(first));
            return record == null
                    ? OptionalLong.empty()
                    : OptionalLong.of(record.getNumber(WRITES).longValue());
        });
    }

    @Override
    public Contents contents() {
        return session.server().call(() -> {
            Map<String, String> tables = new HashMap<>();
            session.records()
                    .find(and(eq("capture", origin.capture()), exists("table")))
                    .forEach(record -> tables.put(
                            Owners.collectionOf(record),
                            record.getString("table").getValue()));
            // The others are another sink's, or were left behind when this one's template changed.
            tables.entrySet().removeIf(each -> !collections.mayGive(each.getKey(), TableName.parse(each.getValue())));
            List<String> names = new ArrayList<>(tables.keySet());
            names.add(CollectionTemplate.BOOKKEEPING);
            Map<String, String> uuids = uuids(names);
            List<Part> parts = new ArrayList<>();
            tables.forEach((collection, table) -> Optional.ofNullable(uuids.get(collection))
                    .ifPresent(uuid -> parts.add(new Part(table, "the collection " + collection, uuid, 0))));
            return new Contents(uuids.getOrDefault(CollectionTemplate.BOOKKEEPING, ""), parts);
        });
    }

    private Map<String, String> uuids(List<String> names) {
        Map<String, String> uuids = new HashMap<>();
        session.database()
                .listCollections(BsonDocument.class)
                .filter(and(in("name", names), exists("info.uuid")))
                .forEach(listed -> uuids.put(
                        listed.getString("name").getValue(),
                        listed.getDocument("info").getBinary("uuid").asUuid().toString()));
        return uuids;
    }

    @Override
    public void close() {
        session.close();
    }
}
