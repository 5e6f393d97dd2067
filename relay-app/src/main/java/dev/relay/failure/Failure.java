package dev.relay.failure;

import org.jspecify.annotations.Nullable;

/**
 * Something went wrong in a way that Relay understands. The message names the cause and, where there is one, the fix.
 * It is printed and logged as it stands, so it must hold no password and no payload.
 */
public final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** What to do about a failure. */
    public enum Kind {
        /** A server is down or busy: wait and try again, for as long as it takes. */
        UNAVAILABLE,
        /** Nothing improves until someone acts: wait, and say why. */
        NEEDS_PERSON,
        /** The command line or the configuration is wrong: exit 2. */
        USAGE
    }

    /** The causes that some code acts on. */
    private enum Reason {
        CONTENTION,
        DISK_FULL,
        OUTDATED_FILE
    }

    private final Kind kind;
    private final String stage;
    private final @Nullable Reason reason;

    private Failure(Kind kind, String message, @Nullable Throwable cause) {
        this(kind, message, cause, Stage.WORKERS, null);
    }

    private Failure(Kind kind, String message, @Nullable Throwable cause, Stage stage, @Nullable Reason reason) {
        super(message, cause);
        this.kind = kind;
        this.stage = stage.id();
        this.reason = reason;
    }

    /** The server is up, and another session was in the way: see {@link #isContention}. */
    public static Failure contention(String message) {
        return new Failure(Kind.UNAVAILABLE, message, null, Stage.WORKERS, Reason.CONTENTION);
    }

    public static Failure diskFull(String message) {
        return new Failure(Kind.UNAVAILABLE, message, null, Stage.WORKERS, Reason.DISK_FULL);
    }

    /** The configuration is not the one that setup recorded. */
    public static Failure outdatedFile(String message) {
        return new Failure(Kind.NEEDS_PERSON, message, null, Stage.WORKERS, Reason.OUTDATED_FILE);
    }

    public static Failure unavailable(String message) {
        return new Failure(Kind.UNAVAILABLE, message, null);
    }

    public static Failure needsPerson(String message) {
        return new Failure(Kind.NEEDS_PERSON, message, null);
    }

    public static Failure usage(String message) {
        return new Failure(Kind.USAGE, message, null);
    }

    /** For {@code Optional.ifPresent}. */
    @SuppressWarnings("DoNotCallSuggester")
    public static void raise(String needsPerson) {
        throw needsPerson(needsPerson);
    }

    /** Describes anything thrown. A library's message may quote a payload, so only its type and place are kept. */
    public static Failure of(Throwable thrown) {
        return Causes.find(thrown, Failure.class).orElseGet(() -> unexpected(thrown));
    }

    private static Failure unexpected(Throwable thrown) {
        Crash.ifError(thrown);
        StringBuilder message =
                new StringBuilder("unexpected " + thrown.getClass().getName());
        for (StackTraceElement frame : thrown.getStackTrace()) {
            if (frame.getClassName().startsWith("dev.relay.")) {
                message.append(" at ").append(frame);
                break;
            }
        }
        return new Failure(Kind.NEEDS_PERSON, message + ". This is a fault in Relay: please report it.", thrown);
    }

    public Kind kind() {
        return kind;
    }

    /** Whether Relay gave way to another session, met its lock, or was cut off for holding locks while stalled. */
    public boolean isContention() {
        return reason == Reason.CONTENTION;
    }

    public boolean isDiskFull() {
        return reason == Reason.DISK_FULL;
    }

    boolean isOutdatedFile() {
        return reason == Reason.OUTDATED_FILE;
    }

    public String text() {
        return String.valueOf(getMessage());
    }

    /** For a fault in Relay, the classes and frames of what was thrown, on further lines. Otherwise empty. */
    public String stack() {
        return getCause() == null ? "" : "\n" + Crash.stack(getCause());
    }

    /** The same failure, with what it concerns in front. */
    public Failure about(String subject) {
        return new Failure(kind, subject + ": " + text(), getCause(), stage(), reason);
    }

    /** The stage of the pipeline at which it happened. Unless {@link #at} has set one, that is the workers. */
    public Stage stage() {
        return new Stage(stage);
    }

    public Failure at(Stage where) {
        return new Failure(kind, text(), getCause(), where, reason);
    }
}
