package dev.relay.sink.mongodb;

import dev.relay.event.Change;
import dev.relay.event.Event;

/**
 * An event and its write.
 *
 * @param fresh its id is probably not in the collection yet
 * @param commit of a log's event, none
 */
record Step(Event event, Write write, boolean fresh, Change.Commit commit) {

    boolean sharesTransactionWith(Step other) {
        return commit.xid() != 0 && commit.equals(other.commit);
    }
}
