package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.config.MaskKey;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * How far a walk over a table has come. Staging stores its {@link #text}.
 *
 * @param partition the OID of the one that is being read, or 0 if the table is read as a whole
 * @param key the last row's, as SQL strings; empty before the first row
 */
record ScanPosition(long partition, List<String> key) {
    private static final Pattern PARTITION = Pattern.compile("partition (\\d+): ");
    private static final Pattern STRING = Pattern.compile("E?(?:'[^']*+')++");

    private static final int NONCE_BYTES = 12;
    private static final SecureRandom RANDOM = new SecureRandom();

    static ScanPosition parse(String stored, @Nullable MaskKey secret) {
        String text = secret == null ? stored : decrypt(Base64.getDecoder().decode(stored), secret);
        Matcher partition = PARTITION.matcher(text);
        return new ScanPosition(
                partition.lookingAt() ? Long.parseLong(partition.group(1)) : 0,
                STRING.matcher(text).results().map(MatchResult::group).toList());
    }

    /** With a secret it is encrypted, since staging must not see a key that is hashed. */
    String text(@Nullable MaskKey secret) {
        String text = (partition == 0 ? "" : "partition " + partition + ": ") + String.join(", ", key);
        if (secret == null) {
            return text;
        }
        byte[] nonce = new byte[NONCE_BYTES];
        RANDOM.nextBytes(nonce);
        byte[] sealed = run(Cipher.ENCRYPT_MODE, secret, nonce, text.getBytes(UTF_8));
        return Base64.getEncoder()
                .encodeToString(ByteBuffer.allocate(NONCE_BYTES + sealed.length)
                        .put(nonce)
                        .put(sealed)
                        .array());
    }

    private static String decrypt(byte[] stored, MaskKey secret) {
        byte[] sealed = Arrays.copyOfRange(stored, NONCE_BYTES, stored.length);
        return new String(run(Cipher.DECRYPT_MODE, secret, Arrays.copyOf(stored, NONCE_BYTES), sealed), UTF_8);
    }

    private static byte[] run(int mode, MaskKey secret, byte[] nonce, byte[] input) {
        try {
            Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
            cipher.init(
                    mode, new SecretKeySpec(secret.derive("scan position"), "AES"), new GCMParameterSpec(128, nonce));
            return cipher.doFinal(input);
        } catch (GeneralSecurityException damaged) {
            // A new mask key cancels the table's snapshots, so none is read with another key.
            throw new IllegalStateException(damaged);
        }
    }
}
