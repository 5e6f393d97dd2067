package dev.relay.source.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.relay.config.Mask;
import dev.relay.encoding.model.JsonMembers;
import dev.relay.encoding.model.JsonValue;
import dev.relay.event.ChangeEvent;
import dev.relay.postgres.PgType;
import dev.relay.source.tree.Level.Attribute;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes the links of one level's rows. A digest is a hash of the small values, then a hash of each large one by itself:
 * an update does not resend a large value that it left alone, and its hash is then carried over. One thread.
 */
final class LinkFormat {
    private static final int LARGE_BYTES = 256;

    /** A column's number, and the hash of its value. */
    private static final int ENTRY_BYTES = Short.BYTES + Long.BYTES;

    private final Level level;
    private final List<String> names;
    private final JsonMembers columns;
    private final JsonMembers keyColumns;
    private final boolean keyIsIntegers;
    private final boolean[] onlyPresenceShows;
    private final byte[] secret;
    private final MessageDigest md5 = md5();

    /** Without the secret, a digest of a hashed column could be found by guessing. */
    LinkFormat(Level level, byte[] secret) {
        this.level = level;
        this.secret = secret;
        // "a" and "a " have one join value but may find different rows, so the joins' columns are digested too.
        List<Attribute> digested =
                Stream.concat(level.watched().stream(), joined()).distinct().toList();
        this.names = digested.stream().map(Attribute::name).toList();
        this.columns = new JsonMembers(names);
        this.keyColumns =
                new JsonMembers(level.key().stream().map(Attribute::name).toList());
        this.keyIsIntegers = !level.key().isEmpty()
                && level.key().size() <= 2
                && level.key().stream().allMatch(column -> column.type().kind() == PgType.Kind.INTEGER);
        this.onlyPresenceShows = new boolean[digested.size()];
        boolean computes = level.used().anyMatch(Attribute::computed);
        for (int index = 0; index < onlyPresenceShows.length; index++) {
            Attribute column = digested.get(index);
            onlyPresenceShows[index] = !computes
                    && level.shown().contains(new Level.Shown(column, Mask.REDACT))
                    && joined().noneMatch(column::equals)
                    && level.order().stream().map(Level.Order::column).noneMatch(column::equals);
        }
    }

    private static MessageDigest md5() {
        try {
            return MessageDigest.getInstance("MD5");
        } catch (NoSuchAlgorithmException everyJavaHasIt) {
            throw new IllegalStateException(everyJavaHasIt);
        }
    }

    private Stream<Attribute> joined() {
        return Stream.concat(
                level.joins().stream().map(Level.Join::own),
                level.children().stream()
                        .flatMap(child -> child.joins().stream().map(Level.Join::above)));
    }

    /** Integers stay themselves, so that a snapshot fills staging's index in order. */
    UUID id(ChangeEvent change) {
        byte[] key = change.key().getBytes(UTF_8);
        if (keyIsIntegers) {
            @Nullable JsonValue[] values = keyColumns.find(JsonValue.of(key));
            JsonValue first = values[0];
            JsonValue last = values[values.length - 1];
            try {
                if (first != null && last != null) {
                    return new UUID(values.length == 1 ? 0 : first.asLong(), last.asLong());
                }
            } catch (NumberFormatException fromBeforeAChangeOfType) {
                return UUID.nameUUIDFromBytes(key);
            }
        }
        return UUID.nameUUIDFromBytes(key);
    }

    /** Whether the stream has left out a value that the row's joins need. */
    boolean lacksJoins(ChangeEvent change) {
        return !change.isWhole() && joined().map(Attribute::name).anyMatch(change.unchanged()::contains);
    }

    /** For a change that leaves a row. */
    Link of(ChangeEvent change, @Nullable Link old) {
        @Nullable
        JsonValue[] values =
                columns.find(JsonValue.of(requireNonNull(change.after()).json()));
        byte[] digest = digest(change, values, old);
        if (old != null && lacksJoins(change)) {
            return new Link(old.up(), old.downs(), digest, old.rootKey());
        }
        List<@Nullable Long> downs = new ArrayList<>(level.children().size());
        for (Level child : level.children()) {
            downs.add(joinValue(child.joins(), true, values));
        }
        return level.isRoot()
                ? new Link(null, downs, digest, change.key())
                : new Link(joinValue(level.joins(), false, values), downs, digest, null);
    }

    private @Nullable Long joinValue(List<Level.Join> joins, boolean above, @Nullable JsonValue[] values) {
        List<@Nullable JsonValue> joined = new ArrayList<>(joins.size());
        for (Level.Join join : joins) {
            joined.add(values[names.indexOf((above ? join.above() : join.own()).name())]);
        }
        return JoinValue.of(joins, joined);
    }

    private byte[] digest(ChangeEvent change, @Nullable JsonValue[] values, @Nullable Link old) {
        int count = onlyPresenceShows.length;
        Map<String, String> exactTexts = requireNonNull(change.after()).exactTexts();
        ByteBuffer digest =
                ByteBuffer.allocate(Long.BYTES + ENTRY_BYTES * count).position(Long.BYTES);
        for (int index = 0; index < count; index++) {
            JsonValue value = values[index];
            if (onlyPresenceShows[index]) {
                continue;
            }
            if (value == null && change.unchanged().contains(names.get(index))) {
                digest.putShort((short) index).putLong(carried(old, index));
            } else if (value != null && isLarge(value)) {
                feed(value, exactTexts.get(names.get(index)));
                digest.putShort((short) index).putLong(finish());
            }
        }
        for (int index = 0; index < count; index++) {
            JsonValue value = values[index];
            String exact = exactTexts.get(names.get(index));
            if (onlyPresenceShows[index]) {
                md5.update((byte) (value != null && value.isNull() && exact == null ? 1 : 2));
            } else if (value != null && !isLarge(value)) {
                feed(value, exact);
            }
            md5.update((byte) 0);
        }
        return Arrays.copyOf(digest.putLong(0, finish()).array(), digest.position());
    }

    /** A mask is of the exact text, which tells NULL from JSON's null, and 0 from -0. */
    private void feed(JsonValue value, @Nullable String exactText) {
        md5.update(value.json(), value.from(), value.to() - value.from());
        if (exactText != null) {
            md5.update(exactText.getBytes(UTF_8));
        }
    }

    private static boolean isLarge(JsonValue value) {
        return value.to() - value.from() >= LARGE_BYTES;
    }

    private long finish() {
        return ByteBuffer.wrap(md5.digest(secret)).getLong();
    }

    /** A value that had no hash of its own gets 0. The digest then differs once, which is safe. */
    private static long carried(@Nullable Link old, int column) {
        ByteBuffer digest = ByteBuffer.wrap(old == null ? new byte[0] : old.digest());
        for (int at = Long.BYTES; at < digest.limit(); at += ENTRY_BYTES) {
            if (digest.getShort(at) == column) {
                return digest.getLong(at + Short.BYTES);
            }
        }
        return 0;
    }
}
