package dev.relay.staging;

import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import java.sql.Connection;
import java.sql.SQLException;

/** Creates a pipeline's own staging database. */
public final class StagingDatabase {
    private static final String NO_SUCH_DATABASE = "3D000";

    private StagingDatabase() {}

    /** Returns whether it was missing, and has been created. */
    public static boolean createIfMissing(PostgresUrl url) {
        if (!isMissing(url)) {
            return false;
        }
        // Like createdb, this falls back on template1 where the server has no database called postgres.
        PostgresUrl usual = new PostgresUrl(url.hosts(), "postgres", url.parameters());
        PostgresUrl maintenance =
                isMissing(usual) ? new PostgresUrl(url.hosts(), "template1", url.parameters()) : usual;
        String create = "create database " + Sql.identifier(url.database()) + " template template0 encoding 'UTF8'";
        try (Connection session = Database.direct("staging", maintenance).session()) {
            Sql.execute(session, create);
            return true;
        } catch (SQLException error) {
            if (!isMissing(url)) {
                // Another setup was quicker.
                return false;
            }
            throw Failure.needsPerson("staging (" + url + ") does not exist, and setup cannot create it: "
                    + SqlFailures.serverMessage(error) + ". Give the role CREATEDB, or have a DBA run: " + create
                    + (url.parameters().containsKey("user")
                            ? " owner " + Sql.identifier(url.parameters().get("user"))
                            : ""));
        }
    }

    private static boolean isMissing(PostgresUrl url) {
        Database database = Database.direct("staging", url);
        try {
            database.session().close();
            return false;
        } catch (SQLException error) {
            if (NO_SUCH_DATABASE.equals(error.getSQLState())) {
                return true;
            }
            throw database.failure(error);
        }
    }
}
