package dev.relay.source.tree;

import dev.relay.config.DocumentsSource;
import dev.relay.config.Pipeline;
import dev.relay.enrich.DocumentQuery;
import dev.relay.enrich.Enricher;
import dev.relay.event.TableSchema;
import dev.relay.failure.Failure;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.source.mirror.SourceRows;
import dev.relay.source.tables.ChangeTarget;
import dev.relay.source.tables.TablesMirror;
import dev.relay.staging.CaptureWriter;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The {@code documents} source. To the sinks it is a mirror of the root table, with a JSON column for each embed. */
public final class DocumentsMirror extends TablesMirror {
    private final DocumentsSource config;
    private final Database primary;
    private final TreeRecord record;

    public DocumentsMirror(
            Pipeline pipeline, DocumentsSource config, Database primary, Database staging, SinkCheck sinkCheck) {
        super(pipeline, config.captured(), primary, staging, sinkCheck);
        this.config = config;
        this.primary = primary;
        this.record = new TreeRecord(staging, pipeline.name());
    }

    private Tree resolve(String capture, @Nullable Tree earlier) {
        return new TreeResolver(primary, config, table -> requireTable(capture, table), earlier).resolve();
    }

    private @Nullable Tree recordedTree() {
        return record.read().map(TreeRecord.Stored::tree).orElse(null);
    }

    @Override
    protected List<TableSchema> checkTables(String capture, boolean setUp, Findings findings) {
        Tree tree = resolve(capture, recordedTree());
        super.checkTables(capture, setUp, findings);
        new TreeChecks(primary, findings).check(tree);
        return List.of(tree.document());
    }

    @Override
    protected ChangeTarget target(CaptureWriter captureWriter) {
        String capture = captureWriter.pipeline().capture();
        return new TreeTarget(pipeline, config, primary, staging, captureWriter, earlier -> resolve(capture, earlier));
    }

    @Override
    public boolean sends(TableName table) {
        return table.equals(config.table());
    }

    @Override
    protected SourceHealth inspect(Registration registration) {
        SourceHealth health = super.inspect(registration);
        Stream<String> problem = record.read().flatMap(stored -> record.standing()).stream()
                .flatMap(standing -> Stream.ofNullable(standing.problem()))
                .map(TreeRecord::halted);
        return new SourceHealth(
                health.gap(),
                Stream.concat(health.problems().stream(), problem).toList(),
                health.walHeld(),
                health.lag(),
                health.behind());
    }

    @Override
    protected boolean isKnown(Registration registration, Map<TableName, Mirrored> known) {
        TreeRecord.Standing standing = record.standing().orElse(null);
        if (standing == null || !super.isKnown(registration, known)) {
            return false;
        }
        Tree recorded = recordedTree();
        try {
            return resolve(registration.capture(), recorded)
                            .changedSince(recorded)
                            .isEmpty()
                    && standing.isFor(registration)
                    && standing.problem() == null;
        } catch (Failure failure) {
            if (failure.kind() == Failure.Kind.UNAVAILABLE) {
                throw failure;
            }
            return standing.problem() != null;
        }
    }

    @Override
    public Predicate<Registration> present() {
        Predicate<Registration> captured = super.present();
        return registration -> captured.test(registration) && !record.hasFanOuts();
    }

    @Override
    public Optional<Enricher> enricher(Registration registration) {
        return Optional.of(Enricher.ofDocuments(primary, new CurrentQuery(registration)));
    }

    @Override
    public Optional<TableSchema> lastSchema(TableName table) {
        return record.read().filter(stored -> sends(table)).map(TreeRecord.Stored::document);
    }

    @Override
    public SourceRows rows() {
        CurrentQuery query = new CurrentQuery(new Registry(staging).reread(pipeline.name()));
        return new TreeRows(
                primary,
                super.rows(),
                Enricher.ofDocuments(primary, query),
                query.get().schema());
    }

    /** The query of the tree that capture has recorded last. It is asked after each read of the queue. One thread. */
    private final class CurrentQuery implements Supplier<DocumentQuery> {
        private final Registration registration;
        private String version = "";
        private @Nullable DocumentQuery query;

        CurrentQuery(Registration registration) {
            this.registration = registration;
        }

        @Override
        public DocumentQuery get() {
            TreeRecord.Standing standing = record.standing().orElse(null);
            if (standing != null && standing.problem() != null) {
                throw Failure.needsPerson(TreeRecord.halted(standing.problem()));
            }
            // The tree of an earlier file may show what this one hides.
            if (standing == null || !standing.isFor(registration)) {
                throw Failure.unavailable("capture has yet to take up the file's embeds. That needs relay run.");
            }
            if (query == null || !version.equals(standing.version())) {
                TreeRecord.Stored stored = record.read().orElseThrow();
                query = new TreeQuery(primary, stored.tree().root(), stored.document(), config.maskKey());
                version = standing.version();
            }
            return query;
        }
    }
}
