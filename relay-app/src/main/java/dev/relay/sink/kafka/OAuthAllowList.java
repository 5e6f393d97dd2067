package dev.relay.sink.kafka;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Kafka's client reaches only the token endpoints and key files that a system property lists. That guards servers
 * which take client settings from strangers. Relay's come from its own file, so what the file names is listed.
 */
final class OAuthAllowList {
    static final String TOKEN_URL = "sasl.oauthbearer.token.endpoint.url";

    private static final List<OAuthAllowList> LISTS = List.of(
            new OAuthAllowList("urls", List.of(TOKEN_URL, "sasl.oauthbearer.jwks.endpoint.url")),
            new OAuthAllowList(
                    "files",
                    List.of(
                            "sasl.oauthbearer.assertion.file",
                            "sasl.oauthbearer.assertion.private.key.file",
                            "sasl.oauthbearer.assertion.template.file")));

    private final String systemProperty;
    private final List<String> settings;
    private final boolean setByOperator;
    private final Set<String> allowed = new TreeSet<>();

    private OAuthAllowList(String kind, List<String> settings) {
        this.systemProperty = "org.apache.kafka.sasl.oauthbearer.allowed." + kind;
        this.settings = settings;
        this.setByOperator = System.getProperty(systemProperty) != null;
    }

    /** A list that is given in JAVA_OPTS stays as it is. */
    static synchronized void allow(Map<String, String> properties) {
        for (OAuthAllowList list : LISTS) {
            for (String setting : list.settings) {
                String value = properties.get(setting);
                if (value != null && !list.setByOperator && list.allowed.add(value.strip())) {
                    System.setProperty(list.systemProperty, String.join(",", list.allowed));
                }
            }
        }
    }
}
