package dev.relay.source.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.config.LogSource;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.postgres.Sql;
import dev.relay.postgres.SqlFailures;
import dev.relay.staging.Migrations;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The login that a subscription has stored. Its connection outlives a change of password, and the next one then fails. */
record StoredLogin(LogSource source, Database staging, String capture) {
    private static final String FAILS = " will fail when it next connects: ";
    private static final String REMEDY =
            " Run relay setup, with a login that works in the source's subscription_url or url.";

    /** Goes with each change of the subscription's address. With a variable, it is for psql, and takes the password from there. */
    static String recordSql(String capture, PostgresUrl primary, @Nullable String passwordVariable) {
        String password = primary.parameters().get("password");
        String check = password == null || passwordVariable == null
                ? Sql.literalOrNull(password == null ? null : check(capture, password))
                : "left(encode(sha256(convert_to('%s' || :'%s', 'UTF8')), 'hex'), 4)"
                        .formatted(capture, passwordVariable);
        return """
                insert into relay.subscriptions (pipeline, login_role, login_check) select name, %s, %s from relay.pipelines where capture = '%s'
                on conflict (pipeline) do update set login_role = excluded.login_role, login_check = excluded.login_check;
                """.formatted(Sql.literalOrNull(primary.parameters().get("user")), check, capture);
    }

    private static String check(String capture, String password) {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest((capture + password).getBytes(UTF_8));
            return HexFormat.of().formatHex(hash, 0, 2);
        } catch (NoSuchAlgorithmException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    /** Tries the stored login if this role may read it. Otherwise it tries the file's, if that is what setup stored. */
    void check(Findings findings) {
        if (!new Migrations(staging).isCurrent()) {
            return;
        }
        Optional<PostgresUrl> stored = new Subscription(capture).storedUrl(staging);
        PostgresUrl login = stored.orElse(source.subscriptionUrl());
        String password = login.parameters().get("password");
        // A certificate or a passfile is on staging's server, where Relay cannot try it.
        if (password == null) {
            return;
        }
        String subscription = "the subscription " + capture + FAILS;
        Optional<String> recorded = stored.isPresent() ? Optional.empty() : recordedCheck(login);
        if (recorded.filter(check -> !check.equals(check(capture, password))).isPresent()) {
            findings.problem(subscription + "it has stored another password than the file has." + REMEDY);
        } else if (stored.isPresent() || recorded.isPresent()) {
            refusal(login)
                    .ifPresent(said -> findings.problem(subscription
                            + "the primary refuses the login that it has stored (" + said + ")." + REMEDY));
        }
    }

    /** Empty if the subscription has another role, as when setup and the workers have different addresses. */
    private Optional<String> recordedCheck(PostgresUrl login) {
        return staging.find("""
                select login_check from relay.subscriptions join relay.pipelines on name = pipeline where capture = ? and login_role = ?
                """, String.class, capture, login.parameters().getOrDefault("user", ""));
    }

    /**
     * Tries the login at the source's own address, since the stored one may work only from staging's network. Other
     * lines of pg_hba.conf may apply there, so a refusal by that file proves nothing.
     */
    private Optional<String> refusal(PostgresUrl login) {
        PostgresUrl url = source.url()
                .with("user", login.parameters().get("user"))
                .with("password", login.parameters().get("password"));
        try {
            Database.direct("the primary", url)
                    .replication(Duration.ofSeconds(10))
                    .close();
            return Optional.empty();
        } catch (SQLException error) {
            String state = String.valueOf(error.getSQLState());
            String said = SqlFailures.serverMessage(error);
            boolean refused = state.equals("28P01")
                    || state.equals("42501")
                    || (state.equals("28000") && !said.matches("(?si).*(pg_hba|certificate|authentication).*"));
            return refused ? Optional.of(said) : Optional.empty();
        }
    }
}
