package dev.relay.faults;

import java.util.List;

/**
 * A row of the ledger, as the primary holds it or as a record tells it.
 *
 * @param version its place in the commit order of its account, from 1
 * @param content its other columns, in a form that is the same on both sides
 */
record Row(long id, long account, long version, String content) {
    /** As a backfill reads it once those spare columns have been dropped. */
    Row without(List<Integer> spares) {
        String rest = content;
        for (int number : spares) {
            rest = rest.replaceAll("spare_" + number + "=[\\d.]+( or so)? ", "");
        }
        return new Row(id, account, version, rest);
    }
}
