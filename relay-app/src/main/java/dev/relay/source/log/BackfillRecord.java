package dev.relay.source.log;

import static java.util.Objects.requireNonNull;

import dev.relay.config.Pipeline;
import dev.relay.postgres.Database;
import dev.relay.source.Source;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A row of {@code relay.backfills}, which lasts while the backfill is unfinished. Equal requests share it. */
record BackfillRecord(String pipeline, String request) {
    private static final Logger LOG = LoggerFactory.getLogger(BackfillRecord.class);

    /** How far a backfill has come. The position is null at first. */
    record Progress(List<String> lastId, @Nullable List<String> position, long scanned, long queued) {
        boolean finished() {
            return lastId.equals(position);
        }
    }

    static BackfillRecord of(Pipeline pipeline, Source.BackfillRequest request) {
        return new BackfillRecord(
                pipeline.name(),
                "where " + Objects.toString(request.where(), "true")
                        + (request.sink() == null ? "" : " to " + request.sink()));
    }

    /** Empty also if the position was stored when the key sorted in another way. */
    Optional<Progress> resume(Database staging, String keyOrder) {
        Optional<Progress> stored = staging.find("""
                        select last_id, position, scanned, queued from relay.backfills
                        where pipeline = ? and request = ? and coalesce(key_order = ?, true)
                        """, Progress.class, pipeline, request, keyOrder);
        stored.ifPresent(progress -> LOG.info(
                "{}: resuming a backfill that had queued {} rows. To begin again, add --restart",
                pipeline,
                progress.queued()));
        return stored;
    }

    /** Belongs in the transaction that stages the rows. */
    void store(Handle staging, String keyOrder, Progress progress) {
        staging.execute("delete from relay.backfills where pipeline = ? and request = ?", pipeline, request);
        if (!progress.finished()) {
            String[] lastId = progress.lastId().toArray(String[]::new);
            String[] position = requireNonNull(progress.position()).toArray(String[]::new);
            staging.execute("""
                    insert into relay.backfills (pipeline, request, key_order, last_id, position, scanned, queued) values (?, ?, ?, ?, ?, ?, ?)
                    """, pipeline, request, keyOrder, lastId, position, progress.scanned(), progress.queued());
        }
    }
}
