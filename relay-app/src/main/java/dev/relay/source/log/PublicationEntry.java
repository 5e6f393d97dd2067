package dev.relay.source.log;

import dev.relay.config.LogSource;
import dev.relay.event.Column;
import dev.relay.staging.Registration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The log table's row in {@code pg_publication_rel}, and what the publication sends of the table.
 *
 * @param oid the row's, which is new after any change to it; 0 if the table's INSERTs are not published
 * @param listed the positions in its column list; empty if it has none
 * @param filtered it has a row filter
 * @param generated it sends stored generated columns
 * @param beyondInserts it sends UPDATEs, DELETEs or TRUNCATEs, which staging would apply to the queue
 * @param comment the publication's, which says what setup made it for
 */
record PublicationEntry(
        long publicationOid,
        long oid,
        List<Integer> listed,
        boolean filtered,
        boolean generated,
        boolean beyondInserts,
        String comment) {
    static final PublicationEntry NONE = new PublicationEntry(0, 0, List.of(), false, false, false, "");
    private static final String COMMENT_START = "Made by Relay; change it with relay setup. ";

    /** Ends with a digest of the table, the column list and the row filter. */
    static String commentFor(LogSource source, long sourceOid, List<Column> columns) {
        Stream<Column> listed =
                source.columns().isEmpty() ? Stream.of() : columns.stream().filter(Column::replicated);
        return COMMENT_START
                + Registration.digest(
                        sourceOid + " " + listed.map(Column::position).toList() + " " + source.where());
    }

    /** Whether setup made it for this source and these recorded columns. */
    boolean isMadeFor(LogSource source, Registration registration) {
        return comment.equals(commentFor(source, registration.sourceOid(), registration.columns()));
    }

    boolean exists() {
        return oid != 0;
    }

    /** As staging records it, under {@code membership}. */
    String text() {
        return publicationOid + " " + oid + " " + comment;
    }

    /** Whether it is in the publication that was recorded, if any was. */
    boolean isInSamePublication(@Nullable String recorded) {
        return recorded == null || recorded.startsWith(publicationOid + " ");
    }

    /**
     * Whether the table has been published without a break since it was recorded. Setup writes a new comment with each
     * change, which tells its own changes from someone removing the table and adding it again.
     */
    boolean continues(String recorded) {
        String[] earlier = recorded.split(" ", 3);
        boolean changedBySetup = comment.startsWith(COMMENT_START) && !comment.equals(earlier[2]);
        return isInSamePublication(recorded) && (oid == Long.parseLong(earlier[1]) || changedBySetup);
    }

    /** Staging fills a column that is not sent with NULL, which must not be published as the row's value. */
    List<Column> withoutInventedNulls(List<Column> columns) {
        return columns.stream()
                .map(column -> hides(column) ? column.withAddedAfter(ColumnHistory.UNSETTLED) : column)
                .toList();
    }

    private boolean hides(Column column) {
        return !listed.isEmpty() && column.replicated() && !listed.contains(column.position());
    }

    /** An edit by hand that makes the rows that arrive unfit to send, with what to do before recovering. */
    Optional<String> harmfulEdit(LogSource source, Registration registration) {
        if (!isMadeFor(source, registration)) {
            return Optional.empty();
        }
        String publication = "the publication " + registration.capture();
        List<String> hidden = registration.columns().stream()
                .filter(column -> hides(column) && !column.withheld())
                .map(Column::name)
                .toList();
        if (!hidden.isEmpty()) {
            return Optional.of(publication + " was given a column list by hand, which leaves out "
                    + String.join(", ", hidden)
                    + ". To keep a column from the sinks, first put it in the source's exclude_columns");
        }
        return source.where() != null && !filtered
                ? Optional.of(
                        "the row filter of " + publication
                                + " was removed by hand. First delete from the queue any rows that the source's where leaves out")
                : Optional.empty();
    }
}
