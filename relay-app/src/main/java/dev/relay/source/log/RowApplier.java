package dev.relay.source.log;

import static java.util.Objects.requireNonNull;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.Sql;
import dev.relay.source.slot.Message;
import dev.relay.staging.Registration;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Does what the apply worker does with a slot's messages: it inserts the log's rows into the queue. One transaction. */
final class RowApplier {
    /** The slot's next whole transactions, without consuming them. It takes the slot, the last LSN or NULL, and the publication. */
    static final String PEEK =
            "pg_logical_slot_peek_binary_changes(?::name, ?::pg_lsn, 10000, 'proto_version', '1', 'publication_names', ?)";

    static final String ROW_TOO_BIG = "54000";

    private static final Set<String> ENCODING_ERRORS = Set.of("22021", "22P05");

    private final Connection staging;
    private final Registration registration;
    private final String seq;
    private final Predicate<String> wanted;
    private Message.@Nullable Relation log;
    private boolean strays;

    /** {@code seq} is the SQL for each row's {@code relay_seq}. The caller commits or rolls back. */
    RowApplier(Connection staging, Registration registration, String seq, Predicate<String> wanted)
            throws SQLException {
        this.wanted = wanted;
        this.staging = staging;
        this.registration = registration;
        this.seq = seq;
        staging.setAutoCommit(false);
        Sql.execute(staging, "set local relay.backfill = on; set local lock_timeout = '1s'");
    }

    static boolean isEncodingError(SQLException error) {
        return ENCODING_ERRORS.contains(String.valueOf(error.getSQLState()));
    }

    /** Whether there was a change that the subscription cannot apply: one that is not an INSERT, or is for a table of another name. */
    boolean metStrays() {
        return strays;
    }

    /** Returns whether the message was a row of the log. */
    boolean apply(Message message) throws SQLException {
        if (message instanceof Message.Relation relation && relation.oid() == registration.sourceOid()) {
            log = relation;
        }
        if (!(message instanceof Message.Row row)) {
            return false;
        }
        if (log == null || row.relation() != log.oid() || row.op() != ChangeEvent.Op.CREATE) {
            strays = true;
            return false;
        }
        strays |= !log.table().equals(registration.queue().table());
        List<String> sent =
                log.attributes().stream().map(Message.Attribute::name).toList();
        List<String> names = sent.stream().filter(wanted).toList();
        try (PreparedStatement insert = staging.prepareStatement("insert into %s (%s, relay_seq) values (%s%s)"
                .formatted(registration.queueSql(), Sql.identifiers(names), "?, ".repeat(names.size()), seq))) {
            for (int column = 0, bound = 0; column < sent.size(); column++) {
                if (wanted.test(sent.get(column))) {
                    insert.setObject(++bound, requireNonNull(row.after()).text(column), Types.OTHER);
                }
            }
            insert.executeUpdate();
        }
        return true;
    }
}
