package dev.relay.source.tables;

import dev.relay.event.ChangeEvent;
import dev.relay.postgres.TableName;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.Tuple;
import dev.relay.source.tables.RowEvaluator.Outcome;
import dev.relay.staging.CaptureWriter;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Turns the stream's rows into changes, under their tables' rules, and stages those in order. */
final class RowStager {
    private final SourceEncoding encoding;
    private final HeldRows held;
    private final EqualRows queue;
    private final MovedRows moved;

    RowStager(TableWatch watch, CaptureWriter captureWriter) {
        this.encoding = watch.formats().encoding();
        this.held = new HeldRows(watch.catalog().primary(), captureWriter::keepAlive, this::stage);
        this.queue = new EqualRows(captureWriter, watch.target());
        this.moved = new MovedRows(captureWriter);
    }

    void add(StreamedTables.Table table, Message.Row row, ChangeEvent.Commit commit) {
        Tuple after = row.after();
        if (row.before() != null && after != null) {
            after.fillFrom(row.before());
        }
        RuledTable rules = table.rules();
        String rejection = after == null || !encoding.isRaw()
                ? null
                : encoding.rejection(
                        rules == null ? after : rules.projection().apply(after),
                        table.format().sent());
        held.add(new HeldRows.Pending(table, encoding.toUtf8(row), commit, rejection));
    }

    void truncate(RowFormat format, ChangeEvent.Commit commit) {
        held.flush();
        TableName table = format.schema().table();
        queue.forget(table);
        queue.add(new SourceChange(format.removal("", commit), null), false, false, List.of());
    }

    /** Must come before the capture writer's commit. */
    void flush() {
        held.flush();
        queue.flush();
        moved.flush();
    }

    private void stage(HeldRows.Pending pending) {
        RuledTable rules = pending.table.rules();
        if (rules == null) {
            translate(pending, pending.row, pending.table.oldRow());
            return;
        }
        Outcome now = pending.after;
        Tuple before = ifMatching(pending.before, rules.projection());
        Tuple after = ifMatching(now, rules.projection());
        ChangeEvent.Op op = pending.row.op();
        boolean keyless = rules.schema().keyless();
        if (before != null || after != null) {
            op = keyless && before == null ? ChangeEvent.Op.CREATE : op;
            translate(pending, new Message.Row(op, 0, before, after), pending.table.oldRow());
        } else if (now != null && op == ChangeEvent.Op.UPDATE && !keyless) {
            // The key has not changed, so the new row gives the one to delete.
            translate(pending, new Message.Row(op, 0, rules.projection().apply(now.row()), null), RowFormat.OldRow.KEY);
        }
        if (now != null && now.failure() != null) {
            reject(pending, rules.projection().apply(now.row()), now.failure());
        }
    }

    private static @Nullable Tuple ifMatching(@Nullable Outcome row, UnaryOperator<Tuple> projection) {
        return row == null || !row.matches() ? null : projection.apply(row.row());
    }

    /** The dead letter is a delete, so that retrying it cannot send a row that the condition was to keep back. */
    private void reject(HeldRows.Pending pending, Tuple row, String sqlState) {
        RowFormat format = pending.table.format();
        boolean keyless = format.schema().keyless();
        String key = format.whole(ChangeEvent.Op.CREATE, row, pending.commit).key();
        SourceChange letter = new SourceChange(
                format.removal(keyless ? EqualRows.key(key, 0) : key, pending.commit),
                "the table's where, or a value that it must read or compute, fails on this row (SQLSTATE " + sqlState
                        + "), so the row is not sent. Update the row, or correct where and run relay setup");
        if (keyless) {
            queue.add(letter, false, false, List.of());
        } else {
            add(pending.table, letter);
        }
    }

    private void translate(HeldRows.Pending pending, Message.Row row, RowFormat.OldRow oldRow) {
        RowFormat format = pending.table.format();
        format.translate(row, oldRow, pending.commit, change -> {
            add(
                    pending.table,
                    change.after() != null
                            ? new SourceChange(change, pending.rejection, format.exactKey(row.after()))
                            : new SourceChange(change, null, format.exactKey(row.before())));
            moved.note(change);
        });
    }

    private void add(StreamedTables.Table table, SourceChange change) {
        boolean keyless = table.format().schema().keyless();
        if (!keyless && table.rules() != null && table.rules().filtered()) {
            queue.addFiltered(change, false, List.of());
        } else {
            queue.add(change, keyless, false, List.of());
        }
    }
}
