package dev.relay.source.mongodb;

import com.mongodb.MongoException;
import dev.relay.config.NamePattern;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.mongo.MongoServer;
import dev.relay.postgres.TableName;
import java.util.Map;
import java.util.Optional;
import org.bson.BsonDocument;

/** What a deployment and its user need, to be a source. */
record MongoPrerequisites(MongoServer server, Catalog catalog) {
    private static final int UNAUTHORIZED = 13;
    private static final int ATLAS_ERROR = 8000;
    private static final int WIRE_VERSION_OF_6 = 17;

    static boolean isRefusal(MongoException error) {
        return error.getCode() == UNAUTHORIZED || error.getCode() == ATLAS_ERROR;
    }

    /** Returns what tells the deployment from others, as far as a user with no special rights can see. */
    String identity() {
        if (server.isStandalone()) {
            throw Failure.needsPerson(server + " is a standalone server, which has no change stream. Start it with"
                    + " --replSet rs0 and run rs.initiate() once: a replica set of one member will do.");
        }
        BsonDocument hello = catalog.hello();
        if (hello.getNumber("maxWireVersion").intValue() < WIRE_VERSION_OF_6) {
            throw Failure.needsPerson(server + " is older than MongoDB 6.0, and does not stream the changes of"
                    + " collections and indexes. Upgrade it.");
        }
        if (hello.containsKey("isreplicaset")) {
            throw Failure.needsPerson(server + " has no replica set yet. Run rs.initiate() on it.");
        }
        if (!hello.getBoolean("isWritablePrimary").getValue()) {
            throw Failure.unavailable(server + " is not the primary. Name the whole replica set in its url, without"
                    + " directConnection.");
        }
        return hello.containsKey("setName")
                ? "replica set " + hello.getString("setName").getValue()
                : "sharded cluster";
    }

    void check(Findings findings) {
        identity();
        Map<TableName, Catalog.Entry> entries;
        try {
            entries = catalog.entries();
            new ChangeStream(server.client(), catalog.scope(), StreamPosition.at(catalog.now()), 1).close();
        } catch (MongoException error) {
            throw isRefusal(error) ? refusal() : error;
        }
        entries.values()
                .forEach(entry -> Optional.ofNullable(entry.whyLeftOut()).ifPresent(findings::warning));
        for (NamePattern pattern : catalog.scope().selection().include()) {
            if (entries.keySet().stream().noneMatch(pattern::matches)) {
                findings.warning("include " + pattern.text()
                        + " takes no collection yet. Check its spelling, in which case counts.");
            }
        }
    }

    private Failure refusal() {
        Optional<String> database = catalog.scope().database();
        return Failure.needsPerson(server + " refuses to list or watch "
                + database.map(name -> "the database " + name).orElse("all databases")
                + ". Put a user in its url, and run: db.grantRolesToUser(USER, [{role: "
                + database.map(name -> "\"read\", db: \"" + name + "\"}])")
                        .orElse(
                                "\"readAnyDatabase\", db: \"admin\"}]). If include names one database, read on that will do")
                + ".");
    }
}
