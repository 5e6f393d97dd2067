package dev.relay.sink.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.security.GeneralSecurityException;
import java.util.Base64;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** A secret that signs requests as the Standard Webhooks specification says. It is never printed. */
public record SigningKey(SecretKeySpec key) {
    private static final String ALGORITHM = "HmacSHA256";

    static SigningKey parse(String text) {
        try {
            return new SigningKey(
                    new SecretKeySpec(Base64.getDecoder().decode(text.strip().replaceFirst("^whsec_", "")), ALGORITHM));
        } catch (IllegalArgumentException quotesACharacter) {
            throw new IllegalArgumentException(
                    "must be whsec_ followed by base64. Make one with: echo whsec_$(openssl rand -base64 32)");
        }
    }

    /** One item of the {@code webhook-signature} header. */
    String sign(String id, String timestamp, byte[] body) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            mac.update((id + "." + timestamp + ".").getBytes(US_ASCII));
            return "v1," + Base64.getEncoder().encodeToString(mac.doFinal(body));
        } catch (GeneralSecurityException everyJavaHasIt) {
            throw new IllegalStateException(everyJavaHasIt);
        }
    }

    @Override
    public String toString() {
        return "***";
    }
}
