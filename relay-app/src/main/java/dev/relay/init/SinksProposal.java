package dev.relay.init;

import static java.util.stream.Collectors.joining;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A proposed pipeline, with other sinks in place of its Kafka sink. */
public record SinksProposal(Proposal pipeline, List<Type> types) implements Proposal {
    /** Each has an address that would be valid. The file reads the real one from the environment. */
    public enum Type {
        HTTP("https://hooks.example.com/relay"),
        OPENSEARCH("https://search:9200"),
        ELASTICSEARCH("https://search:9200"),
        SQL("postgresql://relay@warehouse/mirror"),
        MONGODB("mongodb://mongo");

        private final String example;

        Type(String example) {
            this.example = example;
        }

        private String variable() {
            return name() + "_URL";
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    @Override
    public String name() {
        return pipeline.name();
    }

    /** Every proposal ends with its sinks. */
    @Override
    public String settings() {
        String settings = pipeline.settings();
        return settings.substring(0, settings.lastIndexOf("\nsinks:\n")) + "\nsinks:\n"
                + types.stream().map(this::sink).collect(joining());
    }

    private String sink(Type type) {
        String index = YamlText.value(name() + (pipeline instanceof TablesProposal ? "-{schema}-{table}" : ""));
        String more = switch (type) {
            case HTTP -> "# secret: signs each request; see docs/http-sink.md";
            case OPENSEARCH, ELASTICSEARCH -> "index: " + index;
            case SQL -> "# schema, table: if the names are to differ from the source's; see docs/sql-sink.md";
            case MONGODB -> "database: " + YamlText.value(name());
        };
        return """
                - type: %s
                  url: ${%s}    # such as %s
                  %s
                """.formatted(type, type.variable(), type.example, more).indent(2);
    }

    @Override
    public String summary() {
        return pipeline.summary();
    }

    @Override
    public List<String> warnings() {
        return pipeline.warnings();
    }

    @Override
    public Map<String, String> variables() {
        Map<String, String> variables = new HashMap<>(pipeline.variables());
        types.forEach(type -> variables.put(type.variable(), type.example));
        return variables;
    }
}
