package dev.relay.sink.sql;

import static dev.relay.sink.sql.Mirroring.ORIGIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.failure.Failure;
import dev.relay.postgres.Sql;
import dev.relay.sandbox.Certificate;
import dev.relay.sandbox.MariaDb;
import dev.relay.sink.Sink;
import dev.relay.testing.SharedServers;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.bson.BsonString;
import org.junit.jupiter.api.Test;

class MySqlTlsIT {
    @Test
    void tlsIsUsedWhereOfferedAndVerifiedOnRequest() throws SQLException {
        Certificate own = Certificate.of("warehouse");
        Certificate other = Certificate.of("warehouse");
        try (MariaDb server = MariaDb.start(own);
                Connection admin = server.connect()) {
            // The server lets this user in only over TLS.
            Sql.execute(admin, "create user tls identified by 'hush-hush' require ssl; grant all on *.* to tls");
            String byAddress = "mariadb://tls:hush-hush@127.0.0.1:" + server.port();
            String byName = byAddress.replace("127.0.0.1", "localhost");

            List<String> accepted = List.of(
                    byAddress,
                    byAddress + "?sslmode=require",
                    byAddress + "?sslmode=verify-full&sslrootcert=" + own.file(),
                    byName + "?sslrootcert=" + own.file());
            for (int at = 0; at < accepted.size(); at++) {
                SqlDestination destination = Mirroring.destination(accepted.get(at), ORIGIN);
                try (Sink sink = destination.enlist(destination.connect(), at, table -> {})) {
                    Mirroring.write(
                            sink,
                            List.of(Mirroring.put(
                                    Mirroring.document("d" + at).append("s", new BsonString("x".repeat(300_000))))));
                }
            }
            assertThat(Sql.value(admin, "select sum(length(s)) from shop.item")).isEqualTo("1200000");

            assertRefused(byAddress + "?sslmode=disable", "refused the login");
            for (String url : List.of(
                    byAddress + "?sslrootcert=" + other.file(),
                    byAddress + "?serverSslCert=" + other.file(),
                    byAddress + "?sslmode=verify-full&sslrootcert=" + other.file(),
                    byAddress + "?sslmode=verify-full",
                    byAddress + "?sslrootcert=system",
                    byAddress + "?sslrootcert=" + own.file() + ".missing",
                    byAddress + "?sslrootcert=" + own.keyFile(),
                    byName + "?sslMode=verify-full&sslrootcert=" + own.file())) {
                assertRefused(url, "cannot be reached securely");
            }
        }
    }

    @Test
    void aServerWithoutTlsSeesNoBrokenHandshakeUnlessTlsIsRequired() throws SQLException {
        MariaDb server = SharedServers.mariaDb();
        String url = "mariadb://root:" + MariaDb.PASSWORD + "@127.0.0.1:" + server.port();
        try (Connection admin = server.connect()) {
            String aborted = "show global status like 'Aborted_connects'";
            var before = Sql.rows(admin, aborted);

            Mirroring.destination(url, ORIGIN).notes();

            assertThat(Sql.rows(admin, aborted)).isEqualTo(before);
        }
        assertRefused(url + "?sslmode=require", "cannot be reached securely");
    }

    private static void assertRefused(String url, String reason) {
        assertThatThrownBy(() -> Mirroring.destination(url, ORIGIN).notes(), url)
                .isInstanceOfSatisfying(Failure.class, failure -> {
                    assertThat(failure.text()).as(url).contains(reason).doesNotContain("hush", MariaDb.PASSWORD);
                    assertThat(failure.kind()).isEqualTo(Failure.Kind.NEEDS_PERSON);
                });
    }
}
