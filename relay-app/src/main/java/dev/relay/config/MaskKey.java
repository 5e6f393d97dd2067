package dev.relay.config;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.util.Collection;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The secret of {@link Mask#HASH}. It is never printed, and staging records only its fingerprint. Thread-safe. */
public final class MaskKey implements Definition.Part {
    private static final String ALGORITHM = "HmacSHA256";

    private final SecretKeySpec key;

    @SuppressWarnings("ThreadLocalUsage") // A process has one key for each pipeline.
    private final ThreadLocal<Mac> macs = ThreadLocal.withInitial(this::newMac);

    private MaskKey(String text) {
        this.key = new SecretKeySpec(text.getBytes(UTF_8), ALGORITHM);
    }

    public static MaskKey parse(String text) {
        return new MaskKey(text);
    }

    /** For the check of a source, given all its masks. */
    static void requireFor(Collection<Mask> masks, Setting source) {
        if (masks.contains(Mask.HASH) && source.optional("mask_key").isEmpty()) {
            throw source.error(
                    "hashes a column, and so needs \"mask_key\". Without a secret, anyone could find a value by"
                            + " hashing guesses. Make one with openssl rand -hex 32, and write mask_key: ${MASK_KEY}");
        }
    }

    private Mac newMac() {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            return mac;
        } catch (GeneralSecurityException everyJavaHasIt) {
            throw new IllegalStateException(everyJavaHasIt);
        }
    }

    /** HMAC-SHA256, as 64 hex digits in lower case. */
    public byte[] hash(byte[] text) {
        return HexFormat.of().formatHex(macs.get().doFinal(text)).getBytes(US_ASCII);
    }

    /** 32 secret bytes for another use. No column's hash reveals them, since PostgreSQL's text cannot hold a zero byte. */
    public byte[] derive(String purpose) {
        return macs.get().doFinal(("\0" + purpose).getBytes(UTF_8));
    }

    /** Tells one key from another. */
    @Override
    public String definition() {
        return "fingerprint " + HexFormat.of().formatHex(derive("fingerprint"), 0, 8);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof MaskKey that && key.equals(that.key);
    }

    @Override
    public int hashCode() {
        return key.hashCode();
    }

    @Override
    public String toString() {
        return "***";
    }
}
