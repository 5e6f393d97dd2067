package dev.relay.staging;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How far a file sink has come: its row of {@code relay.scripts}, whose migration explains each field. */
public record ScriptCheckpoint(Database staging, String pipeline, String sink, String path) {
    /** What the file holds. It is between {@code length} and {@code reach} bytes long. */
    public record Mark(String opening, long length, long reach, long generation, List<Long> written) {}

    /** What the script's format needs to know of all that it has written. */
    public record State(long version, String text) {}

    private static final String OWN_ROW = " from relay.scripts where pipeline = ? and sink = ? and path = ?";

    /** Empty until the first write. */
    public Optional<String> token() {
        return staging.find("select token" + OWN_ROW, String.class, pipeline, sink, path);
    }

    /** Does nothing if there is a token already. */
    public void offerToken(String token) {
        String sql =
                "insert into relay.scripts (pipeline, sink, path, token) values (?, ?, ?, ?) on conflict do nothing";
        staging.update(sql, pipeline, sink, path, token);
    }

    public Mark read() {
        return staging.find(
                        "select opening, length, reach, generation, written" + OWN_ROW,
                        Mark.class,
                        pipeline,
                        sink,
                        path)
                .orElseThrow(ScriptCheckpoint::superseded);
    }

    /** Empty unless the state has changed since that version. A script that has no state yet is at version 0. */
    public Optional<State> stateAfter(long version) {
        String sql = "select state_version, state" + OWN_ROW + " and state_version > ?";
        return staging.find(sql, State.class, pipeline, sink, path, version);
    }

    /** Returns once the mark is on disk. No successor can take over meanwhile. Throws if the worker has lost its lease. */
    public void save(long worker, Mark mark) {
        save(worker, mark, null);
    }

    /** The same, and in the same transaction a new state, unless that is null. */
    public void save(long worker, Mark mark, @Nullable String state) {
        int saved = staging.query(handle -> handle.createUpdate("""
                        update relay.scripts set opening = :opening, length = :length, reach = :reach,
                                                 generation = :generation, written = :written, state = coalesce(:state, state),
                            state_version = state_version + (cast(:state as text) is not null)::int
                        where pipeline = :pipeline and sink = :sink and path = :path
                          and (select relay.is_alive(id) from relay.workers where id = :worker for key share)
                          and set_config('synchronous_commit', 'on', true) = 'on'
                        """)
                .bindMethods(this)
                .bindMethods(mark)
                .bindArray("written", Long.class, mark.written())
                .bind("state", state)
                .bind("worker", worker)
                .execute());
        if (saved == 0) {
            throw superseded();
        }
    }

    private static Failure superseded() {
        return Failure.unavailable("this worker has lost its lease, and leaves the file to its successor.");
    }
}
