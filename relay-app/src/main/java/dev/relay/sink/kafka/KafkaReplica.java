package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.relay.encoding.RowDigest;
import dev.relay.encoding.model.Encoding;
import dev.relay.event.ChangeEvent;
import dev.relay.event.EventStream;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.TableName;
import dev.relay.sink.Replica;
import dev.relay.staging.TopicClaims;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.kafka.common.acl.AclOperation;

/** Reads a mirror's topics back by key. Each is read once, however many tables it has, and then only followed. */
final class KafkaReplica implements Replica {
    private static final int KEYS_AT_A_TIME = 5_000;

    private final TopicTemplate template;
    private final TopicClaims claims;
    private final KafkaAdmin admin;
    private final TopicIndex index;
    private final ExpectedRecords expected;
    private final boolean hasPlainKeys;
    private final boolean keysFollowDeclarations;
    private final Map<TableName, TableSchema> schemas = new HashMap<>();
    private final Map<TableName, RowDigest> digests = new HashMap<>();
    private final Map<TableName, View> views = new HashMap<>();

    KafkaReplica(KafkaClients clients, EventStream stream, TopicClaims claims, List<TableSchema> tables) {
        this.template = clients.config().topic();
        this.claims = claims;
        this.admin = new KafkaAdmin(clients);
        for (TableSchema table : tables) {
            schemas.put(table.table(), table);
            digests.put(table.table(), new RowDigest(table, stream.enrichments()));
        }
        Encoding encoding = clients.config().newEncoding();
        this.expected = new ExpectedRecords(clients.config(), stream, encoding);
        this.hasPlainKeys = clients.config().hasPlainKeys();
        this.keysFollowDeclarations = clients.config().keysFollowDeclarations();
        String database = tables.isEmpty() ? "" : tables.get(0).database();
        this.index = new TopicIndex(
                new TopicScanner(clients, admin),
                new RecordReader(encoding),
                new TopicIndex.Owner(stream.origin().capture(), database, claims.unmarkedTables()),
                false,
                this::digest);
    }

    private long digest(TableName table, byte[] row) {
        RowDigest digest = digests.get(table);
        return digest == null ? 0 : digest.of(row);
    }

    @Override
    public boolean isReadable(TableName table) {
        String topic = template.fill(requireNonNull(schemas.get(table)));
        return !TopicTemplate.isLegal(topic) || !admin.describe(topic).denies(AclOperation.READ);
    }

    @Override
    public void catchUp(TableName table) {
        views.remove(table);
        view(table);
    }

    private View view(TableName table) {
        return views.computeIfAbsent(table, View::new);
    }

    @Override
    public Set<String> differing(List<ChangeEvent> rows) {
        return rows.stream()
                .filter(row -> !view(row.table()).holds(row))
                .map(ChangeEvent::key)
                .collect(toSet());
    }

    @Override
    public void keys(TableName table, Consumer<List<String>> keys) {
        keys(table, true, keys);
    }

    @Override
    public void ownKeys(TableName table, Consumer<List<String>> keys) {
        keys(table, false, keys);
    }

    private void keys(TableName table, boolean forPerson, Consumer<List<String>> keys) {
        View view = view(table);
        List<String> some = new ArrayList<>();
        index.forEachRow(view.topic, table, (key, row) -> {
            if (view.isOwn(row) && !view.isTruncated(row)) {
                some.add(view.rowKey(key, row, forPerson));
            }
            if (some.size() == KEYS_AT_A_TIME) {
                keys.accept(List.copyOf(some));
                some.clear();
            }
        });
        keys.accept(some);
    }

    @Override
    public Set<String> held(TableName table, Collection<String> keys) {
        View view = view(table);
        return keys.stream()
                .filter(key -> view.row(key).filter(view::isOwn).isPresent())
                .collect(toSet());
    }

    @Override
    public void close() {
        index.close();
        admin.close();
    }

    /** One table's rows, as a reader of its topic has them once it has caught up. */
    private final class View {
        private final TableName table;
        private final TableSchema schema;
        private final String topic;
        private final KeyFormat keys;
        private final TableHistory history;
        private final boolean appliesTruncates;

        View(TableName table) {
            TableSchema schema = schemas.get(table);
            if (schema == null) {
                throw Failure.needsPerson(table + " can no longer be mirrored. See why with relay status.");
            }
            this.table = table;
            this.schema = schema;
            this.topic = template.fill(schema);
            if (TopicTemplate.isLegal(topic)) {
                index.catchUp(topic);
            }
            this.history = index.history(topic, table);
            // A staging that has gone back in time may have forgotten the claim under which the table's rows were sent.
            KeyFormat labelled = history.hasOwnRows()
                    ? new KeyFormat(claims.claim(topic, schema, admin::clusterId))
                    : claims.label(topic, schema).map(KeyFormat::new).orElse(KeyFormat.PLAIN);
            this.keys = hasPlainKeys ? labelled : KeyFormat.PLAIN;
            // Once a topic has been made compacted, its cleaner drops the truncates and keeps the rows before them.
            this.appliesTruncates = !history.hasTruncates()
                    || !admin.topicSetting(topic, "cleanup.policy").orElse("").contains("compact");
        }

        Optional<TopicIndex.Row> row(String key) {
            return expected.key(schema, key, topic, keys)
                    .flatMap(recordKey -> index.row(topic, table, recordKey))
                    .filter(row -> !isTruncated(row));
        }

        /**
         * A row's key is written anew when its schema or the format changes. The record under the former bytes is then
         * stale, but only once the row has one under the new bytes. Where both spell the same key, a consumer may take the
         * stale one's tombstone for the row's delete, so only a person may ask for it.
         */
        String rowKey(byte[] recordKey, TopicIndex.Row row, boolean forPerson) {
            String rowKey = index.rowKey(row).orElseGet(() -> keys.rowKey(recordKey));
            boolean isStale = expected.key(schema, rowKey, topic, keys)
                    .filter(current -> Arrays.equals(current, recordKey)
                            || (keysFollowDeclarations ? !forPerson : !index.hasSeen(topic, current)))
                    .isEmpty();
            return isStale ? KeyFormat.wrap(recordKey) : rowKey;
        }

        boolean holds(ChangeEvent source) {
            return row(source.key())
                    .flatMap(row -> expected.row(source, topic).filter(json -> digest(table, json) == row.digest()))
                    .isPresent();
        }

        boolean isOwn(TopicIndex.Row row) {
            return history.isOwn(row.writer());
        }

        boolean isTruncated(TopicIndex.Row row) {
            return appliesTruncates && history.isTruncatedAfter(row.position());
        }
    }
}
