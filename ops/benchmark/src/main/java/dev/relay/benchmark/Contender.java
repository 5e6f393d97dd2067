package dev.relay.benchmark;

import java.util.Locale;

/** Who is measured. */
enum Contender {
    RELAY("Relay"),
    DEBEZIUM("tuned Debezium"),
    DEBEZIUM_DEFAULT("default Debezium"),
    FLINK("Flink SQL"),
    SUBSCRIPTION("bare subscription"),
    LOOP("one at a time"),
    DRIVER("MongoDB's driver"),
    CLIENT("bare HTTP client"),
    COPY("COPY"),
    STATEMENTS("statement by statement"),
    JSONB("one jsonb column"),
    JACKSON("Jackson trees");

    private final String title;

    Contender(String title) {
        this.title = title;
    }

    String title() {
        return title;
    }

    @Override
    public String toString() {
        return spelling(this);
    }

    /** How a constant is typed on the command line. */
    static String spelling(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
