package dev.relay.benchmark;

import static dev.relay.benchmark.Shape.ALL;
import static dev.relay.benchmark.Shape.USUAL;

import dev.relay.benchmark.Survey.Case;
import java.util.List;

/** The survey of delivery: each route, and rows, keys and transactions at their extremes. Sizes are events. */
final class Shapes {
    private static final Shape DISTINCT = USUAL.withKeys(ALL);
    private static final Shape TINY = DISTINCT.withBody(18);

    static final List<Case> CASES = List.of(
            delivery("log-kafka", 20_000, Route.LOG_KAFKA, USUAL),
            delivery("log-50-bytes", 20_000, Route.LOG_KAFKA, USUAL.withBody(18)),
            delivery("log-100-kb", 100, Route.LOG_KAFKA, USUAL.withBody(100_000)),
            delivery("log-100-columns", 3_000, Route.LOG_KAFKA, USUAL.withColumns(100)),
            delivery("log-hot-key", 20_000, Route.LOG_KAFKA, USUAL.withKeys(1)),
            delivery("log-one-row-transactions", 10_000, Route.LOG_KAFKA, USUAL.withTransactionsOf(1)),
            delivery("log-huge-transaction", 100_000, Route.LOG_KAFKA, TINY.withTransactionsOf(ALL)),
            delivery("log-distinct-keys", 20_000, Route.LOG_KAFKA, DISTINCT),
            delivery("log-50-pipelines", 10_000, Route.LOG_KAFKA, USUAL.withTables(50)),
            new Case("log-into-dead-letters", 10_000, Route.LOG_KAFKA, DISTINCT, Site::reject),
            new Case("log-past-dead-letters", 10_000, Route.LOG_KAFKA, DISTINCT, Shapes::pastDeadLetters),
            delivery("tables-kafka", 20_000, Route.TABLES_KAFKA, DISTINCT),
            delivery("tables-100-kb", 100, Route.TABLES_KAFKA, DISTINCT.withBody(100_000)),
            delivery("tables-100-columns", 3_000, Route.TABLES_KAFKA, DISTINCT.withColumns(100)),
            delivery(
                    "tables-hot-key",
                    10_000,
                    Route.TABLES_KAFKA,
                    USUAL.withKeys(1).withTransactionsOf(1)),
            delivery("tables-huge-transaction", 100_000, Route.TABLES_KAFKA, TINY.withTransactionsOf(ALL)),
            delivery("log-exactly-once", 20_000, Route.LOG_EXACTLY_ONCE, USUAL),
            delivery("tables-debezium", 20_000, Route.TABLES_DEBEZIUM, DISTINCT),
            delivery("tables-debezium-100-kb", 100, Route.TABLES_DEBEZIUM, DISTINCT.withBody(100_000)),
            delivery("tables-connect-json", 10_000, Route.TABLES_CONNECT_JSON, DISTINCT),
            delivery("tables-connect-json-wide", 2_000, Route.TABLES_CONNECT_JSON, DISTINCT.withColumns(100)),
            delivery("tables-avro", 20_000, Route.TABLES_AVRO, DISTINCT),
            delivery("tables-avro-wide", 2_000, Route.TABLES_AVRO, DISTINCT.withColumns(100)),
            delivery("tables-masked", 20_000, Route.MASKED_KAFKA, DISTINCT),
            delivery("documents-kafka", 10_000, Route.DOCUMENTS_KAFKA, DISTINCT),
            delivery("documents-100-kb", 100, Route.DOCUMENTS_KAFKA, DISTINCT.withBody(100_000)),
            delivery("documents-growing", 10_000, Route.DOCUMENTS_KAFKA, TINY.withKeys(20)),
            delivery("documents-huge-transaction", 20_000, Route.DOCUMENTS_KAFKA, TINY.withTransactionsOf(ALL)),
            new Case("documents-fan-out", 10_000, Route.DOCUMENTS_KAFKA, TINY, Shapes::fanOut),
            delivery("documents-http", 3_000, Route.DOCUMENTS_HTTP, DISTINCT),
            delivery("documents-opensearch", 5_000, Route.DOCUMENTS_OPENSEARCH, DISTINCT),
            delivery("documents-mongodb", 500, Route.DOCUMENTS_MONGODB, DISTINCT),
            delivery("tables-file", 10_000, Route.TABLES_FILE, DISTINCT),
            delivery("log-http", 3_000, Route.LOG_HTTP, USUAL),
            delivery("tables-http", 3_000, Route.TABLES_HTTP, DISTINCT),
            delivery("log-postgresql", 10_000, Route.LOG_POSTGRESQL, USUAL),
            delivery("tables-postgresql", 10_000, Route.TABLES_POSTGRESQL, DISTINCT),
            delivery("tables-postgresql-100-kb", 100, Route.TABLES_POSTGRESQL, DISTINCT.withBody(100_000)),
            delivery("tables-postgresql-wide", 2_000, Route.TABLES_POSTGRESQL, DISTINCT.withColumns(100)),
            delivery("log-mariadb", 10_000, Route.LOG_MARIADB, USUAL),
            delivery("tables-mariadb", 10_000, Route.TABLES_MARIADB, DISTINCT),
            delivery("log-opensearch", 5_000, Route.LOG_OPENSEARCH, USUAL),
            delivery("tables-opensearch", 5_000, Route.TABLES_OPENSEARCH, DISTINCT),
            delivery("log-mongodb", 500, Route.LOG_MONGODB, USUAL),
            delivery("tables-mongodb", 500, Route.TABLES_MONGODB, DISTINCT),
            delivery("mongodb-kafka", 1_000, Route.MONGODB_KAFKA, USUAL),
            delivery("mongodb-file", 1_000, Route.MONGODB_FILE, USUAL),
            delivery("mongodb-http", 1_000, Route.MONGODB_HTTP, USUAL),
            delivery("mongodb-postgresql", 1_000, Route.MONGODB_POSTGRESQL, USUAL),
            delivery("mongodb-mariadb", 1_000, Route.MONGODB_MARIADB, USUAL));

    private Shapes() {}

    private static Case delivery(String name, int size, Route route, Shape shape) {
        return new Case(name, size, route, shape, (site, rows) -> {
            site.fill(rows);
            return site.deliver(rows);
        });
    }

    /** One change of the row that all documents embed. */
    private static Timing fanOut(Site site, int documents) {
        site.origin.write(0, documents);
        site.setUp();
        site.deliver(documents);
        ((Origin.Documents) site.origin).database().execute("update owners set name = 'renamed'; checkpoint");
        Timing timing = site.drain(0);
        site.requireRecordsWith("renamed", documents);
        return timing;
    }

    /** Events of other keys, while there are as many dead letters. */
    private static Timing pastDeadLetters(Site site, int rows) {
        site.reject(rows);
        site.write(rows, 2 * rows);
        Timing timing = site.drain(1);
        site.requireDelivered(rows, 2 * rows);
        return timing;
    }
}
