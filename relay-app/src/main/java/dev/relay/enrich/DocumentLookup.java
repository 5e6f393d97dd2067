package dev.relay.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.config.Quantities;
import dev.relay.event.ChangeEvent;
import dev.relay.event.ChangeEvent.Op;
import dev.relay.event.Column;
import dev.relay.event.JsonRow;
import dev.relay.event.PendingEvent;
import dev.relay.event.RowJson;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.PgType;
import dev.relay.postgres.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Turns events that only name a root's key into its document as it is now, or into its delete. One statement builds a
 * batch's documents, so each is from one snapshot. Even an event that says "deleted" is looked up: the root may be back,
 * and its newer document may have been sent already.
 */
final class DocumentLookup implements EventLookups, OwnRowLookup {
    /** The primary builds at most so many documents in vain, once the budget is spent. */
    private static final int FETCH_ROWS = 500;

    /** The primary holds back what is over the budget, since documents arrive many at a time. */
    private static final String DOCUMENTS = """
            select case when fits then n else -n end, case when fits then document end
            from (select *, size <= %d and sum(size) over (rows unbounded preceding) - size <= %d as fits
                  from (select relay_key.n, document, octet_length(document) as size
                        from %s, lateral (select %s::text from %s where %s offset 0) built (document)
                        offset 0) sized) guarded
            """;

    private final PrimaryReads reads;
    private final Supplier<DocumentQuery> queries;
    private final List<OwnRowLookup> itself = List.of(this);

    private @Nullable Prepared prepared;

    private record Prepared(DocumentQuery query, List<Column> key, KeyList keys) {}

    DocumentLookup(Database primary, Supplier<DocumentQuery> queries) {
        this.reads = new PrimaryReads(primary);
        this.queries = queries;
    }

    @Override
    public void awaitCommits(List<PendingEvent> events) {
        // One event stands for many transactions, so capture has waited for them all.
    }

    @Override
    public List<OwnRowLookup> ownRow(PendingEvent event) {
        return event.staged().op() == Op.TRUNCATE ? List.of() : itself;
    }

    @Override
    public List<Lookup> enrichments(PendingEvent event) {
        return List.of();
    }

    @Override
    public String subject() {
        return "building documents";
    }

    @Override
    public Matches.Found find(List<PendingEvent> events, long budget) {
        DocumentQuery query = queries.get();
        try {
            Prepared current = prepare(query);
            Matches matches = new Matches(events, event -> key(event.staged(), current));
            LookupRun.serve(reads, statement(current, budget), matches.keyed(), budget);
            query.requireCurrent();
            // Only a root's last event gets its document, so a burst on a large one needs no limit.
            return matches.found(Long.MAX_VALUE, match -> apply(match, current));
        } catch (Failure failure) {
            // After DDL the statement's own error would mislead.
            if (failure.kind() == Failure.Kind.NEEDS_PERSON) {
                query.requireCurrent();
            }
            throw failure;
        }
    }

    private Prepared prepare(DocumentQuery query) {
        if (prepared == null || !prepared.query().equals(query)) {
            List<Column> key = query.schema().columnsAt(query.schema().keyColumns());
            KeyList keys = reads.connected(handle -> {
                List<KeyList.Part> parts = new ArrayList<>();
                for (Column column : key) {
                    String name = Sql.identifier(column.name());
                    parts.add(KeyList.Part.of(handle.getConnection(), name, column.type(), column.type()));
                }
                return new KeyList(parts);
            });
            prepared = new Prepared(query, key, keys);
        }
        return prepared;
    }

    private static LookupRun.Statement statement(Prepared current, long budget) {
        DocumentQuery query = current.query();
        String text = DOCUMENTS.formatted(
                LookupRun.MAX_RESULT_BYTES,
                budget,
                current.keys().from(),
                Sql.withoutParameters(query.document()),
                Sql.withoutParameters(query.roots()),
                current.keys().matches());
        return new LookupRun.Statement(
                text, current.keys(), "select " + query.document() + " from " + query.roots(), null, FETCH_ROWS);
    }

    /** Null if the event is from a time when the root was another table, or had another key. */
    private static @Nullable List<String> key(ChangeEvent event, Prepared current) {
        Map<String, byte[]> values = RowJson.split(event.key().getBytes(UTF_8));
        return event.table().equals(current.query().schema().table())
                        && values.size() == current.key().size()
                ? TableLookups.keyInputs(values, current.key())
                : null;
    }

    private static void apply(Match match, Prepared current) {
        if (match.events.isEmpty()) {
            return;
        }
        // All of a root's events would send the same document, so only the last does.
        PendingEvent last = match.events.get(match.events.size() - 1);
        match.events.subList(0, match.events.size() - 1).forEach(PendingEvent::skip);
        ChangeEvent mark = last.staged();
        TableSchema schema = current.query().schema();
        byte[] document = match.values.isEmpty() ? null : match.values.get(0);
        if (match.problem != null) {
            last.reject(reason(match));
        } else if (document != null && hasKey(document, match.key, current.key())) {
            Op op = mark.op() == Op.DELETE || match.events.size() > 1 ? Op.UPDATE : mark.op();
            last.replace(mark.under(schema)
                    .as(op, null, new JsonRow(schema, current.query().masked(document))));
        } else {
            // A key of a former kind is deleted as it was.
            TableSchema known = match.key.isEmpty() ? mark.schema() : schema;
            last.replace(mark.under(known)
                    .as(Op.DELETE, new JsonRow(known, mark.key().getBytes(UTF_8)), null));
        }
    }

    /** To the primary, 1.0 and 1.00 are one key, and so may "a" and "A" be. Only the row's own spelling has a document. */
    private static boolean hasKey(byte[] document, List<String> wanted, List<Column> key) {
        return key.stream().map(column -> column.type().kind()).allMatch(DocumentLookup::hasOneSpelling)
                || wanted.equals(TableLookups.keyInputs(RowJson.split(document), key));
    }

    private static boolean hasOneSpelling(PgType.Kind kind) {
        return kind == PgType.Kind.INTEGER || kind == PgType.Kind.UUID;
    }

    /** The server's own message could quote a value that is excluded or masked. */
    private static String reason(Match match) {
        String state = match.sqlState;
        if (state == null || state.equals(LookupRun.TOO_LARGE)) {
            return "the document is larger than the limit of " + Quantities.size(LookupRun.MAX_RESULT_BYTES)
                    + ". Embed fewer rows or columns";
        }
        return state.equals("21000")
                ? "an embed that is one object matches several rows. Match on unique columns, or set many: true"
                : "the document cannot be built: a where or a value fails with SQLSTATE " + state
                        + ". The primary's log has the details";
    }
}
