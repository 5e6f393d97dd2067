package dev.relay.benchmark;

import java.util.concurrent.atomic.AtomicInteger;

/** Each pair of source and sink. */
enum Route {
    LOG_KAFKA,
    TABLES_KAFKA,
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
        Origin origin = name().startsWith("LOG_")
                ? Origin.log(rig, shape)
                : name().startsWith("TABLES_") ? Origin.tables(rig, shape) : Origin.mongodb(rig, database);
        Outlet outlet = switch (this) {
            case LOG_KAFKA, TABLES_KAFKA, MONGODB_KAFKA -> Outlet.kafka(rig);
            case LOG_MONGODB, TABLES_MONGODB -> Outlet.mongodb(rig, database);
            case TABLES_FILE -> Outlet.file("format: mongo, database: shop");
            case MONGODB_FILE -> Outlet.file("format: sql");
            case LOG_HTTP, TABLES_HTTP, MONGODB_HTTP -> Outlet.http();
            case LOG_OPENSEARCH, TABLES_OPENSEARCH -> Outlet.opensearch(rig, database);
            case LOG_POSTGRESQL, TABLES_POSTGRESQL -> Outlet.postgresql(rig, Outlet.ROWS);
            case LOG_MARIADB, TABLES_MARIADB -> Outlet.mariadb(Outlet.ROWS);
            case MONGODB_POSTGRESQL -> Outlet.postgresql(rig, Outlet.orders(database));
            case MONGODB_MARIADB -> Outlet.mariadb(Outlet.orders(database));
        };
        return new Site(rig, origin, outlet);
    }
}
