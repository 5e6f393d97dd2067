package dev.relay.benchmark;

import java.util.concurrent.atomic.AtomicInteger;

/** Each pair of source and sink. */
enum Route {
    LOG_KAFKA,
    TABLES_KAFKA,
    TABLES_FILE,
    LOG_MONGODB,
    TABLES_MONGODB,
    MONGODB_KAFKA,
    MONGODB_FILE,
    MONGODB_POSTGRESQL,
    MONGODB_MARIADB;

    private static final AtomicInteger OPENED = new AtomicInteger();

    boolean needsMongo() {
        return name().contains("MONGODB");
    }

    /** Only a PostgreSQL source takes the shape. */
    Site open(Rig rig, Shape shape) {
        String database = "shop" + OPENED.incrementAndGet();
        Origin origin = switch (this) {
            case LOG_KAFKA, LOG_MONGODB -> Origin.log(rig, shape);
            case TABLES_KAFKA, TABLES_FILE, TABLES_MONGODB -> Origin.tables(rig, shape);
            case MONGODB_KAFKA, MONGODB_FILE, MONGODB_POSTGRESQL, MONGODB_MARIADB -> Origin.mongodb(rig, database);
        };
        Outlet outlet = switch (this) {
            case LOG_KAFKA, TABLES_KAFKA, MONGODB_KAFKA -> Outlet.kafka(rig);
            case LOG_MONGODB, TABLES_MONGODB -> Outlet.mongodb(rig, database);
            case TABLES_FILE -> Outlet.file("format: mongo, database: shop");
            case MONGODB_FILE -> Outlet.file("format: sql");
            case MONGODB_POSTGRESQL -> Outlet.postgresql(rig, database);
            case MONGODB_MARIADB -> Outlet.mariadb(database);
        };
        return new Site(rig, origin, outlet);
    }
}
