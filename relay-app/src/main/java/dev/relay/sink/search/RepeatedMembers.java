package dev.relay.sink.search;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.relay.postgres.JsonBuffer;
import dev.relay.postgres.PgJson;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A {@code json} value may have a member twice, which the server refuses. As in PostgreSQL's operators, the last wins. */
final class RepeatedMembers {
    /** Where each member of an object begins, and the place in that list of each name's latest. */
    private record OpenObject(List<Integer> starts, Map<String, Integer> latest) {}

    private RepeatedMembers() {}

    /** All other bytes stay as they are. */
    static byte[] removed(byte[] row) {
        BitSet replaced = hasInnerObject(row) ? replaced(row) : new BitSet(0);
        if (replaced.isEmpty()) {
            return row;
        }
        JsonBuffer out = new JsonBuffer(row.length);
        for (int at = 0; at < row.length; at = replaced.nextClearBit(at + 1)) {
            out.append(row, at, at + 1);
        }
        return out.toBytes();
    }

    /** A row's own columns have distinct names, so most rows need no parser. */
    private static boolean hasInnerObject(byte[] row) {
        for (int at = 1; at < row.length; at++) {
            if (row[at] == '{') {
                return true;
            }
        }
        return false;
    }

    /** The bytes of each member that a later one replaces, up to the next member's name. */
    private static BitSet replaced(byte[] row) {
        BitSet replaced = new BitSet();
        Deque<OpenObject> open = new ArrayDeque<>();
        try (JsonParser parser = PgJson.FACTORY.createParser(row)) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                if (token == JsonToken.START_OBJECT) {
                    open.push(new OpenObject(new ArrayList<>(), new HashMap<>()));
                } else if (token == JsonToken.END_OBJECT) {
                    open.pop();
                } else if (token == JsonToken.FIELD_NAME) {
                    List<Integer> starts = open.element().starts();
                    Integer earlier = open.element().latest().put(parser.currentName(), starts.size());
                    starts.add((int) parser.currentTokenLocation().getByteOffset());
                    if (earlier != null) {
                        replaced.set(starts.get(earlier), starts.get(earlier + 1));
                    }
                }
            }
        } catch (IOException unreadable) {
            // The server will refuse it too, and its reason goes into the dead letter.
        }
        return replaced;
    }
}
