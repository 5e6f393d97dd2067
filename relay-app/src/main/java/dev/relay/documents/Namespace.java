package dev.relay.documents;

import dev.relay.failure.Failure;

/** A collection's full name in MongoDB. */
public record Namespace(String database, String collection) {
    public static Namespace parse(String text) {
        int dot = text.indexOf('.');
        if (dot < 1 || dot == text.length() - 1) {
            throw Failure.needsPerson("the namespace " + ExtendedJson.mention(text) + " is not database.collection");
        }
        return new Namespace(text.substring(0, dot), text.substring(dot + 1));
    }

    /** Whether MongoDB keeps this collection for itself. */
    public boolean isSystem() {
        return database.equals("admin")
                || database.equals("local")
                || database.equals("config")
                || database.startsWith("__mdb_internal")
                || collection.startsWith("system.");
    }

    /** Quoted, for messages. */
    @Override
    public String toString() {
        return ExtendedJson.mention(database + "." + collection);
    }
}
