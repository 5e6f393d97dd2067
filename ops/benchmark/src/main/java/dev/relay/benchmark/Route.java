package dev.relay.benchmark;

import java.util.concurrent.atomic.AtomicInteger;

/** Each pair of source and sink, and each format. */
enum Route {
    LOG_KAFKA,
    LOG_EXACTLY_ONCE,
    TABLES_KAFKA,
    TABLES_DEBEZIUM,
    TABLES_CONNECT_JSON,
    TABLES_AVRO,
    MASKED_KAFKA,
    DOCUMENTS_KAFKA,
    DOCUMENTS_HTTP,
    DOCUMENTS_OPENSEARCH,
    DOCUMENTS_MONGODB,
    TABLES_FILE,
    LOG_HTTP,
    TABLES_HTTP,
    LOG_POSTGRESQL,
    TABLES_POSTGRESQL,
    LOG_MARIADB,
    TABLES_MARIADB,
    LOG_OPENSEARCH,
    TABLES_OPENSEARCH,
    LOG_MONGODB,
    TABLES_MONGODB,
    MONGODB_KAFKA,
    MONGODB_FILE,
    MONGODB_HTTP,
    MONGODB_POSTGRESQL,
    MONGODB_MARIADB;

    private static final AtomicInteger OPENED = new AtomicInteger();

    boolean needsMongo() {
        return name().contains("MONGODB");
    }

    /** Only a PostgreSQL source takes the shape. */
    Site open(Rig rig, Shape shape) {
        String database = "shop" + OPENED.incrementAndGet();
        Origin origin = switch (name().substring(0, name().indexOf('_'))) {
            case "LOG" -> Origin.log(rig, shape);
            case "TABLES" -> Origin.tables(rig, shape);
            case "MASKED" -> Origin.masked(rig, shape);
            case "DOCUMENTS" -> Origin.documents(rig, shape);
            default -> Origin.mongodb(rig, database);
        };
        Outlet outlet = switch (this) {
            case LOG_KAFKA, TABLES_KAFKA, MASKED_KAFKA, DOCUMENTS_KAFKA, MONGODB_KAFKA -> Outlet.kafka(rig);
            case LOG_EXACTLY_ONCE -> Outlet.kafka(rig).with("exactly_once: true");
            case TABLES_DEBEZIUM -> Outlet.kafka(rig).with("format: debezium");
            case TABLES_CONNECT_JSON -> Outlet.kafka(rig).with("format: debezium, encoding: connect-json");
            case TABLES_AVRO ->
                Outlet.kafka(rig)
                        .with("format: debezium, encoding: avro, schema_registry: \"%s\""
                                .formatted(rig.registry().url()));
            case LOG_MONGODB, TABLES_MONGODB, DOCUMENTS_MONGODB -> Outlet.mongodb(rig, database);
            case TABLES_FILE -> Outlet.file("format: mongo, database: shop");
            case MONGODB_FILE -> Outlet.file("format: sql");
            case LOG_HTTP, TABLES_HTTP, DOCUMENTS_HTTP, MONGODB_HTTP -> Outlet.http();
            case LOG_OPENSEARCH, TABLES_OPENSEARCH, DOCUMENTS_OPENSEARCH -> Outlet.opensearch(rig, database);
            case LOG_POSTGRESQL, TABLES_POSTGRESQL -> Outlet.postgresql(rig, Outlet.ROWS);
            case LOG_MARIADB, TABLES_MARIADB -> Outlet.mariadb(Outlet.ROWS);
            case MONGODB_POSTGRESQL -> Outlet.postgresql(rig, Outlet.orders(database));
            case MONGODB_MARIADB -> Outlet.mariadb(Outlet.orders(database));
        };
        return new Site(rig, origin, outlet);
    }
}
