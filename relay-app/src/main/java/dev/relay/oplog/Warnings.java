package dev.relay.oplog;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Warnings about a conversion that succeeded. Their number is limited, so that memory stays bounded. */
final class Warnings {
    private static final int MAX = 100;

    private final Set<String> messages = new LinkedHashSet<>();
    private boolean more;

    void once(String message) {
        if (messages.size() < MAX) {
            messages.add(message);
        } else {
            more |= !messages.contains(message);
        }
    }

    List<String> list() {
        List<String> list = new ArrayList<>(messages);
        if (more) {
            list.add("there were more warnings than these " + MAX);
        }
        return list;
    }
}
