package dev.relay.sink.sql;

/** How a column spells its values. All forms but the first are MySQL's. */
enum ValueForm {
    /** PostgreSQL's own text, for a column in PostgreSQL. */
    POSTGRES,
    TEXT,
    /** An array is spelled as {@code to_jsonb} gives it. */
    JSON,
    /** JSON for MySQL itself, which keeps a fraction as a double. MariaDB keeps the text. */
    BINARY_JSON,
    INTEGER,
    /** With all the digits of its scale. */
    DECIMAL,
    DOUBLE,
    BOOLEAN,
    DATE,
    /** In UTC, with six digits of a second. */
    DATETIME,
    TIME,
    /** In hex. */
    BYTES
}
