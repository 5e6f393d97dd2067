package dev.relay.oplog;

import dev.relay.documents.CatalogCodec;
import dev.relay.documents.CollectionMapping;
import dev.relay.documents.Dialect;
import dev.relay.documents.MappingCatalog;
import dev.relay.failure.Failure;
import dev.relay.failure.FileFailures;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.bson.Document;
import org.bson.json.JsonWriterSettings;

/** One input's conversion, and the state that it takes over from the last and hands to the next. */
final class Conversion implements AutoCloseable {
    private static final Integer STATE_FORMAT = 1;

    private final Dialect dialect;
    private final boolean withDdl;
    private final Warnings warnings = new Warnings();
    private final OpenTransactions transactions = new OpenTransactions(warnings);
    private final Watermark watermark = new Watermark(warnings);
    private MappingCatalog catalog;

    Conversion(Dialect dialect, boolean withDdl) {
        this.dialect = dialect;
        this.withDdl = withDdl;
        this.catalog = new MappingCatalog(dialect);
    }

    /** A failure to write is an {@link java.io.UncheckedIOException}, to tell it from a failure to read. */
    List<String> run(InputStream oplog, OutputStream sql) throws IOException {
        SqlOutput output = new SqlOutput(sql, dialect, warnings);
        try (Script script = new Script(output, withDdl);
                Translator translator = new Translator(catalog, dialect, script, transactions, warnings);
                ReadAhead entries = new ReadAhead(EntryReader.open(oplog))) {
            entries.forEach(entry -> translate(entry, translator));
            script.release();
            if (withDdl) {
                script.assumed().forEach(this::reportAssumed);
            }
        } finally {
            // Also after bad input: a pipe should not be left with half a statement.
            output.flush();
        }
        transactions.reportUnfinished();
        watermark.reportRepeats();
        return warnings.list();
    }

    private void translate(Entry entry, Translator translator) {
        try {
            if (watermark.advance(entry)) {
                translator.apply(entry);
            }
        } catch (Failure failure) {
            throw failure.about(entry.place());
        }
    }

    private void reportAssumed(CollectionMapping collection) {
        warnings.once(collection.namespace() + " is changed but never inserted into, so the SQL expects "
                + collection.table().sql()
                + " to exist, and knows only the columns and child tables that this file names."
                + " Use --state to continue an earlier file");
    }

    String saveState() {
        return new Document("relayOplogState", STATE_FORMAT)
                        .append("dialect", dialect.name())
                        .append("position", watermark.save())
                        .append("catalog", CatalogCodec.save(catalog))
                        .append("transactions", transactions.save())
                        .toJson(JsonWriterSettings.builder().indent(true).build())
                + "\n";
    }

    /** A missing or empty file is a fresh start. */
    void restoreState(Path file) {
        try {
            String text = Files.notExists(file) ? "" : Files.readString(file);
            if (!text.isBlank()) {
                restoreState(Document.parse(text));
            }
        } catch (IOException e) {
            throw FileFailures.of("cannot read the state file " + file, e);
        } catch (Failure failure) {
            throw failure.about(file.toString());
        } catch (RuntimeException damaged) {
            throw Failure.needsPerson(file + " is not a state file of this version of Relay, or is damaged."
                    + " Restore it, or convert from the first oplog again with a new one");
        }
    }

    private void restoreState(Document state) {
        if (!STATE_FORMAT.equals(state.get("relayOplogState"))) {
            throw new IllegalArgumentException("another format");
        }
        String savedDialect = state.getString("dialect");
        if (!savedDialect.equals(dialect.name())) {
            throw Failure.usage("this state file is for --dialect " + savedDialect + ". Keep one for each dialect");
        }
        watermark.restore(state.get("position", Document.class));
        catalog = CatalogCodec.restore(state.get("catalog", Document.class), dialect);
        transactions.restore(state.get("transactions", Document.class));
    }

    @Override
    public void close() {
        transactions.close();
    }
}
