package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.relay.sandbox.Kafka;
import dev.relay.sandbox.Ports;
import dev.relay.sandbox.SecuredKafka;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.security.interfaces.RSAPublicKey;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A broker with ACLs that creates no topics, and whose second listener takes the tokens of an endpoint on loopback. */
final class OAuthKafka implements AutoCloseable {
    static final String SECRET = "hunter2";

    final SecuredKafka secured;
    private final KeyPair keys = KeyPairGenerator.getInstance("RSA").generateKeyPair();
    private final HttpServer endpoint =
            HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    private final String url = "http://127.0.0.1:" + endpoint.getAddress().getPort();

    OAuthKafka() throws GeneralSecurityException, IOException {
        RSAPublicKey key = (RSAPublicKey) keys.getPublic();
        String keySet = "{\"keys\":[{\"kty\":\"RSA\",\"kid\":\"1\",\"n\":\"%s\",\"e\":\"AQAB\"}]}"
                .formatted(encode(key.getModulus().toByteArray()));
        endpoint.createContext("/keys", exchange -> answer(exchange, 200, keySet));
        endpoint.createContext("/token", this::giveToken);
        endpoint.start();

        String address = "127.0.0.1:" + Ports.free();
        String listener = "listener.name.sasl_plaintext.oauthbearer.sasl.";
        String classes = "org.apache.kafka.common.security.oauthbearer.";
        Map<String, String> settings = new HashMap<>();
        settings.put("sandbox.second.listener", "SASL_PLAINTEXT://" + address);
        settings.put(
                "listener.security.protocol.map",
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT");
        settings.put("sasl.enabled.mechanisms", "OAUTHBEARER");
        settings.put(listener + "jaas.config", classes + "OAuthBearerLoginModule required;");
        settings.put(listener + "server.callback.handler.class", classes + "OAuthBearerValidatorCallbackHandler");
        settings.put("sasl.oauthbearer.jwks.endpoint.url", url + "/keys");
        settings.put("sasl.oauthbearer.expected.audience", "kafka");
        settings.put("sasl.oauthbearer.expected.issuer", "test");
        settings.put("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer");
        settings.put("super.users", "User:ANONYMOUS");
        settings.put("auto.create.topics.enable", "false");
        List<String> jvm = new ArrayList<>(Kafka.LIGHT_JVM);
        jvm.add("-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + url + "/keys");
        this.secured = new SecuredKafka(Kafka.startLocal(settings, jvm), address);
    }

    /** A sink that logs in as the user relay, as YAML. */
    String sink(String topic) {
        return """
                {type: kafka, brokers: "%s", topic: "%s", properties: {security.protocol: SASL_PLAINTEXT,\
                 sasl.mechanism: OAUTHBEARER, sasl.oauthbearer.token.endpoint.url: "%s/token",\
                 sasl.oauthbearer.client.credentials.client.id: relay, sasl.oauthbearer.client.credentials.client.secret: %s,\
                 sasl.login.callback.handler.class: org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler,\
                 sasl.jaas.config: "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;"}}\
                """.formatted(secured.brokers(), topic, url, SECRET);
    }

    private void giveToken(HttpExchange exchange) throws IOException {
        String login = "Basic " + Base64.getEncoder().encodeToString(("relay:" + SECRET).getBytes(UTF_8));
        if (!login.equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
            answer(exchange, 401, "{\"error\":\"invalid_client\"}");
            return;
        }
        long now = Instant.now().getEpochSecond();
        String claims = "{\"sub\":\"relay\",\"aud\":\"kafka\",\"iss\":\"test\",\"iat\":%d,\"exp\":%d}"
                .formatted(now, now + 3600);
        String signed =
                encode("{\"alg\":\"RS256\",\"kid\":\"1\"}".getBytes(UTF_8)) + "." + encode(claims.getBytes(UTF_8));
        try {
            Signature signature = Signature.getInstance("SHA256withRSA");
            signature.initSign(keys.getPrivate());
            signature.update(signed.getBytes(UTF_8));
            answer(exchange, 200, "{\"access_token\":\"" + signed + "." + encode(signature.sign()) + "\"}");
        } catch (GeneralSecurityException failed) {
            throw new IOException(failed);
        }
    }

    private static String encode(byte[] bytes) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }

    private static void answer(HttpExchange exchange, int status, String json) throws IOException {
        try (exchange) {
            exchange.sendResponseHeaders(status, json.length());
            exchange.getResponseBody().write(json.getBytes(UTF_8));
        }
    }

    @Override
    public void close() {
        secured.close();
        endpoint.stop(0);
    }
}
