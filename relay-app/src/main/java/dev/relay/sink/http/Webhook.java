package dev.relay.sink.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.relay.event.ChangeEvent;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;

/**
 * One event, ready to be sent.
 *
 * @param key its {@link ChangeEvent#parkingKey}
 * @param id the same whenever the event is sent again
 * @param headers in printable ASCII. Only events with equal headers share a request.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Webhook(ChangeEvent event, String key, String id, Map<String, String> headers, byte[] body) {
    /** A hash, because a row's own id may hold a dot, which would make the signed text ambiguous. */
    static String id(byte[]... parts) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            for (byte[] part : parts) {
                digest.update((part.length + ":").getBytes(US_ASCII));
                digest.update(part);
            }
            return "msg_" + Base64.getUrlEncoder().encodeToString(Arrays.copyOf(digest.digest(), 18));
        } catch (NoSuchAlgorithmException everyJavaHasIt) {
            throw new IllegalStateException(everyJavaHasIt);
        }
    }
}
