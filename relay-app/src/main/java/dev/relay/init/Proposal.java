package dev.relay.init;

import java.util.List;
import java.util.Map;

/** One pipeline for a first relay.yaml. */
public interface Proposal {
    String DEFAULT_BROKERS = "${KAFKA_BROKERS:-localhost:9092}";

    /** The pipeline's name. */
    String name();

    /** Its keys, such as {@code source} and {@code sinks}, with comments and with no indentation. */
    String settings();

    /** What follows its name in a sentence, such as "ordered by order_id". */
    String summary();

    /** What the user should know before using it. */
    List<String> warnings();

    /** The variables that it has brought into the file, each with a value that would be valid. */
    default Map<String, String> variables() {
        return Map.of();
    }

    /** The whole file. The address may hold variables. */
    default String yaml(String staging) {
        return """
                # Proposed by `relay init`. docs/configuration.md describes every key.
                # ${NAME} reads the environment, so that this file need hold no password.

                # Where events wait: an empty database, best on a server of its own.
                staging: %s

                pipelines:
                  %s:
                """.formatted(YamlText.template(staging), YamlText.key(name()))
                + settings().indent(4);
    }
}
