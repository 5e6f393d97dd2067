package dev.relay.sink.search;

import static dev.relay.sink.search.SearchClient.segment;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The fence. A worker writes to an index only through an alias of its own, so whoever removes that alias stops it. A
 * versioned delete to a missing alias would make an index of that name, in spite of {@code require_alias}. So each alias
 * has a capital letter, which no index can have.
 */
record WriteAliases(SearchClient client, IndexTemplate indexes, Database staging, long worker) {
    private static final String MARK = "-Relay-";
    private static final Pattern ALIAS = Pattern.compile(".+" + MARK + "([0-9a-z]{1,13})-[0-9a-z]+");

    static boolean isOne(String alias) {
        return ALIAS.matcher(alias).matches();
    }

    /** The text with each alias cut down to its index's name, so that one outage is one line in the log. */
    static String withIndexNames(String text) {
        return text.replaceAll(MARK + "[0-9a-z]+-[0-9a-z]+", "");
    }

    /** Each is new, so that a delayed request of an earlier session finds none. */
    String newName(String index) {
        return index + MARK + Long.toString(worker, Character.MAX_RADIX) + "-" + randomSuffix();
    }

    static String randomSuffix() {
        return HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt());
    }

    static Map<String, Object> action(String verb, String index, String alias) {
        return Map.of(verb, Map.of("index", index, "alias", alias));
    }

    /** Gives this worker an alias of the index that has a configured name and a concrete one. */
    String add(String index, String concrete) {
        String alias = newName(index);
        client.call("POST", "/_aliases", Map.of("actions", List.of(action("add", concrete, alias))));
        requireLease();
        return alias;
    }

    /** Comes after an alias is added. A worker that is alive by then has yet to be fenced, so its fence will find that alias. */
    void requireLease() {
        if (!isAlive(worker)) {
            throw fenced(client);
        }
    }

    static Failure fenced(SearchClient client) {
        return Failure.unavailable(client + " no longer has this worker's alias: the worker was silent for too long, or"
                + " the index was deleted or rebuilt. A new worker takes over.");
    }

    private boolean isAlive(long id) {
        return staging.one("select relay.is_alive(?)", boolean.class, id);
    }

    /** Whether another worker that is alive writes to the index. */
    boolean isInUse(IndexDescription index) {
        return index.aliases()
                .propertyStream()
                .map(alias -> ALIAS.matcher(alias.getKey()))
                .filter(Matcher::matches)
                .mapToLong(alias -> Long.parseLong(alias.group(1), Character.MAX_RADIX))
                .anyMatch(other -> other != worker && isAlive(other));
    }

    void fence(long other) {
        remove(indexes.wildcard(), Long.toString(other, Character.MAX_RADIX) + "-*");
    }

    /** For an index that was an earlier setup's, whose workers staging no longer knows. */
    void fenceAll(String index) {
        remove(index, "*");
    }

    /** If another worker removes one of them first, the whole request fails, and the rest are listed again. */
    private void remove(String from, String ending) {
        List<Object> actions = new ArrayList<>();
        do {
            actions.clear();
            client.find("GET", segment(from) + "/_alias" + segment("*" + MARK + ending), null)
                    .ifPresent(found -> found.forEachEntry((index, held) -> held.path("aliases")
                            .fieldNames()
                            .forEachRemaining(alias -> actions.add(action("remove", index, alias)))));
        } while (!actions.isEmpty()
                && client.find("POST", "/_aliases", Map.of("actions", actions)).isEmpty());
    }
}
