package dev.relay.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PostgresUrlTest {
    @Test
    void addressesOfOneServerAreToldFromThoseOfAnother() {
        String server = PostgresUrl.parse("postgresql://a@one,localhost/shop").server();

        assertThat(PostgresUrl.parse("postgresql://b@127.0.0.1:5432,ONE:5432/other")
                        .server())
                .isEqualTo(server);
        assertThat(PostgresUrl.parse("postgresql://a@one:5433,localhost/shop").server())
                .isNotEqualTo(server);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            postgresql://me:pw@db/shop                            | db/shop             | me        | pw
            postgres://me@db:6432                                 | db:6432/me          | me        |
            postgresql://db/my%20shop                             | db/my shop          |           |
            postgresql://me:pw@[::1]:5433,b:5434/shop             | [::1]:5433,b:5434/shop | me     | pw
            postgresql://me@server:pw@db/shop                     | db/shop             | me@server | pw
            postgresql://me:p%40w%2F%25@db/shop                   | db/shop             | me        | p@w/%
            postgresql://me@db:5432/shop?password=p@w             | db:5432/shop        | me        | p@w
            postgresql://me:pw@db/shop?application_name=me@office | db/shop             | me        | pw
            jdbc:postgresql://db:5432/shop?user=me&password=p+w%2B | db:5432/shop       | me        | p w+
            """)
    void anAddressGivesItsParts(String text, String shown, String user, String password) {
        PostgresUrl url = PostgresUrl.parse(text);

        assertThat(url).hasToString(shown);
        assertThat(url.jdbcProperties().getProperty("user")).isEqualTo(user);
        assertThat(url.jdbcProperties().getProperty("password")).isEqualTo(password);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "p@ss",
                "a:b",
                "a/b",
                "12/34",
                "a#b",
                "100%",
                "50%ab",
                "a?b",
                "a+b c",
                "@:/#%",
                "a@b/c",
                "é&=",
                "p@ss%41/%25"
            })
    void aPasswordNeedsNoEscaping(String password) {
        PostgresUrl url = PostgresUrl.parse("postgresql://me:" + password + "@db:5432/shop?sslmode=require");

        assertThat(url).hasToString("db:5432/shop");
        assertThat(url.parameters()).containsEntry("password", password).containsEntry("sslmode", "require");
        assertThat(PostgresUrl.parse(url.conninfo()).with("target_session_attrs", null))
                .isEqualTo(url);
    }

    @ParameterizedTest
    @CsvSource({
        "sslrootcert=a, verify-ca",
        "sslrootcert=a&sslmode=require, verify-ca",
        "sslrootcert=a&sslmode=VERIFY-FULL, verify-full",
        "sslrootcert=system, verify-full",
        "sslrootcert=a&sslmode=disable, disable"
    })
    void aRootCertificateIsThereToBeChecked(String query, String mode) {
        assertThat(PostgresUrl.parse("postgresql://db/shop?" + query).jdbcProperties())
                .containsEntry("sslmode", mode);
    }

    @ParameterizedTest
    @CsvSource({"sslmode=verify_full, verify-full", "connect_timeout=5s, seconds", "channel_binding=on, require"})
    void aWrongValueIsAMistakeAndNoOutage(String query, String fix) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> PostgresUrl.parse("postgresql://db/shop?" + query))
                .withMessageContaining(fix);
    }

    @Test
    void ofSeveralHostsBothDriversTakeThePrimary() {
        PostgresUrl url = PostgresUrl.parse("postgresql://a,b/shop");

        assertThat(url.conninfo()).endsWith("?target_session_attrs=primary&tcp_user_timeout=3000");
        assertThat(url.jdbcProperties()).containsEntry("targetServerType", "primary");
    }

    @Test
    void eachDriverGetsParametersUnderItsOwnNames() {
        PostgresUrl url = PostgresUrl.parse("jdbc:postgresql://db/shop?connectTimeout=3&ssl=true&prepareThreshold=0");

        assertThat(url.conninfo())
                .isEqualTo("postgresql://db/shop?connect_timeout=3&sslmode=verify-full&target_session_attrs=primary");
        assertThat(url.jdbcProperties()).containsEntry("connectTimeout", "3").containsEntry("prepareThreshold", "0");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "host=db password=hunter2", "mysql://me:hunter2@db/shop", "postgresql://me:hunter2@/shop",
                "postgresql://me:hunter2/shop", "postgresql://me:hunter2@db:0/shop", "postgresql://db?password=hunter2"
            })
    void aBadAddressIsRefusedWithoutBeingQuoted(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> PostgresUrl.parse(text))
                .withMessageContaining("write it as postgresql://")
                .withMessageNotContaining("hunter2");
    }
}
