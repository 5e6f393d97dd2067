package dev.relay.oplog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.documents.CollectionMapping;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/**
 * Puts statements in an order that runs. DDL goes ahead of the transaction that needs it, since MySQL commits on DDL.
 *
 * <p>A statement about a table that has not been created is provisional, and holds back all that follows. If the oplog
 * goes on to create the table, the statement would fail where it is, and is withdrawn (see {@link WriteTranslator}).
 * Otherwise the table is taken to exist already, and the statement stays.
 */
final class Script implements AutoCloseable {
    private static final int FINAL = 0;

    private final SqlOutput output;
    private final boolean withDdl;
    private final Spool transaction = new Spool();
    private final Spool held = new Spool();
    private final Map<CollectionMapping, Integer> provisional = new LinkedHashMap<>();
    private final BitSet leftOut = new BitSet();
    private int lastTag = FINAL;
    private boolean inTransaction;

    Script(SqlOutput output, boolean withDdl) {
        this.output = output;
        this.withDdl = withDdl;
    }

    boolean withDdl() {
        return withDdl;
    }

    void ddl(String statement) {
        if (withDdl) {
            pass(statement.getBytes(UTF_8), FINAL);
        }
    }

    void write(String statement) {
        write(statement, FINAL);
    }

    void write(CollectionMapping collection, String statement) {
        write(statement, collection.isDeclared() ? FINAL : provisional.computeIfAbsent(collection, key -> ++lastTag));
    }

    /** Withdraws the provisional statements about a table that is about to be created or dropped. True if there were any. */
    boolean withdraw(CollectionMapping collection) {
        Integer tag = provisional.remove(collection);
        if (tag == null || !withDdl) {
            return false;
        }
        leftOut.set(tag);
        if (provisional.isEmpty()) {
            release();
        }
        return true;
    }

    /** The collections whose tables the script uses and does not create. */
    Set<CollectionMapping> assumed() {
        return provisional.keySet();
    }

    /** Wraps what the work writes in BEGIN and COMMIT. Nested, it is part of the outer transaction. */
    void atomically(Runnable work) {
        boolean outermost = !inTransaction;
        inTransaction = true;
        work.run();
        if (outermost) {
            flushTransaction();
            inTransaction = false;
        }
    }

    /** Commits what the transaction has so far, ahead of DDL that must not overtake it. */
    void flushTransaction() {
        if (transaction.count() > 0) {
            pass("BEGIN".getBytes(UTF_8), FINAL);
            transaction.drain(this::pass);
            pass("COMMIT".getBytes(UTF_8), FINAL);
        }
    }

    /** Writes out what was held back. */
    void release() {
        held.drain((statement, tag) -> {
            if (!leftOut.get(tag)) {
                output.write(statement);
            }
        });
    }

    @Override
    public void close() {
        transaction.close();
        held.close();
    }

    private void write(String statement, int tag) {
        if (inTransaction) {
            transaction.add(statement.getBytes(UTF_8), tag);
        } else {
            pass(statement.getBytes(UTF_8), tag);
        }
    }

    private void pass(byte[] statement, int tag) {
        if (withDdl && !provisional.isEmpty()) {
            held.add(statement, tag);
        } else if (!leftOut.get(tag)) {
            output.write(statement);
        }
    }
}
