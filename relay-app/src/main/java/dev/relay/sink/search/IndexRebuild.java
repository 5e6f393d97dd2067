package dev.relay.sink.search;

import static dev.relay.sink.search.IndexDescription.identity;
import static dev.relay.sink.search.SearchClient.segment;
import static dev.relay.sink.search.WriteAliases.action;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives an index another mapping while it is searched. Writes are blocked, the documents are copied to a new index, and
 * one atomic request deletes the old index and makes its name an alias of the new one. Each attempt has a new index of
 * its own, so a worker that freezes in the middle can harm no other's.
 */
record IndexRebuild(IndexKeeper keeper, WriteAliases aliases, String name, TableName table) {
    private static final Logger LOG = LoggerFactory.getLogger(IndexRebuild.class);

    /** The settings that belong to one index, and that no other can be given. */
    private static final Pattern OWN_SETTING = Pattern.compile(
            "index\\.(uuid|creation_date|provided_name|verified_before_close"
                    + "|(version|history|blocks|resize|shrink|remote_store|routing\\.allocation\\.initial_recovery)\\..*)");

    private SearchClient client() {
        return keeper.records().client();
    }

    private String prefix(IndexDescription old) {
        return name + "-relay-"
                + HexFormat.of().toHexDigits(identity(old.settings()).hashCode()) + "-";
    }

    /** Finishes a rebuild that a dead worker has left. Returns false if there is none. */
    boolean resume(IndexDescription old) {
        List<IndexDescription> attempts =
                old.isBlocked() ? IndexDescription.all(client(), prefix(old) + "*") : List.of();
        attempts.stream().findAny().ifPresent(attempt -> run(old, attempt.mappings()));
        return !attempts.isEmpty();
    }

    /** Workers that begin at the same moment each make a new index. Once one has won, the others never can. */
    void discardRivals(IndexDescription current) {
        Matcher prefix =
                Pattern.compile(Pattern.quote(name) + "-relay-\\p{XDigit}{8}-").matcher(current.concrete());
        if (prefix.lookingAt()) {
            IndexDescription.all(client(), prefix.group() + "*").stream()
                    .filter(rival -> !rival.concrete().equals(current.concrete()))
                    .forEach(rival -> client().find("DELETE", segment(rival.concrete()), null));
        }
    }

    void run(IndexDescription old, ObjectNode mappings) {
        List<IndexDescription> earlier = IndexDescription.all(client(), prefix(old) + "*");
        if (earlier.stream().anyMatch(aliases::isInUse)) {
            throw Failure.unavailable("another worker is rebuilding the index " + name + " of " + client()
                    + ", since a column's type has changed. Writes to it wait until that is done.");
        }
        LOG.info(
                "{}: rebuilding the index {}, since a column's type has changed.",
                keeper.stream().origin().pipeline(),
                name);
        String next = prefix(old) + WriteAliases.randomSuffix();
        String alias = aliases.newName(name);
        ObjectNode settings = old.settings().deepCopy();
        settings.properties()
                .removeIf(setting -> OWN_SETTING.matcher(setting.getKey()).matches());
        IndexDescription.create(
                client(), next, Map.of("settings", settings, "mappings", mappings, "aliases", Map.of(alias, Map.of())));
        aliases.requireLease();
        discard(earlier, old);

        client().call("PUT", segment(old.concrete()) + "/_block/write", null);
        IndexDescription blocked = IndexDescription.get(client(), old.concrete());
        if (!identity(blocked.settings()).equals(identity(old.settings()))) {
            // The old name has become an alias of another worker's new index, which must not stay blocked.
            client().call("PUT", segment(blocked.concrete()) + "/_settings", Map.of("index.blocks.write", false));
            throw WriteAliases.fenced(client());
        }
        ObjectNode added = blocked.mappings().withObjectProperty("properties");
        mappings.path("properties").fieldNames().forEachRemaining(added::remove);
        client().call("PUT", segment(next) + "/_mapping", Map.of("properties", added));
        copy(old.concrete(), alias);
        IndexDescription copied = IndexDescription.get(client(), old.concrete());
        if (!copied.concrete().equals(old.concrete())) {
            // A rival has won, and its index has newer writes. If it wins after this look, the server refuses the swap.
            throw WriteAliases.fenced(client());
        }
        swap(copied, IndexDescription.get(client(), next), alias);
    }

    /** Adding an alias to the old index fails once that is gone, and one of these attempts may have taken its place. */
    private void discard(List<IndexDescription> attempts, IndexDescription old) {
        List<Object> actions = new ArrayList<>(List.of(action("add", old.concrete(), aliases.newName(name))));
        attempts.forEach(attempt -> actions.add(removal(attempt)));
        client().call("POST", "/_aliases", Map.of("actions", actions));
    }

    /** Each document keeps its version. A mirror's that the new mapping refuses are sent again from the source. */
    private void copy(String from, String alias) {
        IndexReader reader = new IndexReader(client(), from);
        BulkWriter writer = BulkWriter.ofCopies(keeper.records());
        AtomicBoolean incomplete = new AtomicBoolean();
        reader.scan(
                IndexReader.ALL,
                page -> reader.read(
                        page,
                        true,
                        documents -> writer.send(alias, documents, (document, reason) -> {
                            if (!keeper.stream().isMirror() || !document.isRelays()) {
                                throw Failure.needsPerson("the index " + name + " of " + client()
                                        + " cannot be rebuilt for a column's new type, which does not fit a document that Relay cannot"
                                        + " send again. Give the sink another index, and run relay setup.");
                            }
                            incomplete.set(true);
                        })));
        if (incomplete.get()) {
            keeper.repair(table);
        }
        client().call("POST", segment(alias) + "/_refresh", null);
    }

    private void swap(IndexDescription old, IndexDescription next, String alias) {
        keeper.claim(name).noteRebuilt(identity(old.settings()), identity(next.settings()));
        List<Object> actions = new ArrayList<>(List.of(action("remove", next.concrete(), alias)));
        old.aliases().forEachEntry((users, options) -> {
            if (!WriteAliases.isOne(users)) {
                ObjectNode moved = options.deepCopy();
                actions.add(Map.of("add", moved.put("index", next.concrete()).put("alias", users)));
            }
        });
        if (!old.aliases().has(name)) {
            actions.add(action("add", next.concrete(), name));
        }
        actions.add(removal(old));
        client().call("POST", "/_aliases", Map.of("actions", actions));
    }

    private static Object removal(IndexDescription index) {
        return Map.of("remove_index", Map.of("index", index.concrete()));
    }
}
