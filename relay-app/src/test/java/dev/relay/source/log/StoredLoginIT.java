package dev.relay.source.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess.Result;
import dev.relay.testing.Rig;
import org.junit.jupiter.api.Test;

class StoredLoginIT {
    @Test
    void doctorNoticesARotatedPasswordThatTheSubscriptionLacksWithEitherRole() throws Exception {
        try (Rig rig = new Rig()) {
            String role = "rotated_" + rig.primary.name();
            Logs.create(rig, "log");
            rig.primary.execute("create role %s login replication password 'first-secret'".formatted(role));
            rig.setUp(pipeline(rig, role, "first-secret"));
            rig.staging.execute("""
                    grant usage on schema relay, public to %1$s;
                    grant select, insert, update, delete on all tables in schema relay, public to %1$s
                    """.formatted(role));
            String lesser = rig.staging.server().url(rig.staging.name(), role, "first-secret");
            rig.configure(lesser, pipeline(rig, role, "first-secret"))
                    .relay("doctor")
                    .orThrow();

            rig.primary.execute("alter role %s password 'second-secret'".formatted(role));
            lesser = lesser.replace("first-", "second-");

            assertProblem(rig.configure(pipeline(rig, role, "second-secret")), "refuses the login that it has stored");
            assertProblem(
                    rig.configure(lesser, pipeline(rig, role, "first-secret")), "refuses the login that it has stored");
            assertProblem(
                    rig.configure(lesser, pipeline(rig, role, "second-secret")), "another password than the file");

            rig.setUp(pipeline(rig, role, "second-secret")).relay("doctor").orThrow();
            rig.configure(lesser, pipeline(rig, role, "second-secret"))
                    .relay("doctor")
                    .orThrow();
        }
    }

    private static String pipeline(Rig rig, String role, String password) {
        return Logs.pipeline(
                "log", ", subscription_url: \"" + rig.primary.server().url(rig.primary.name(), role, password) + "\"");
    }

    private static void assertProblem(Rig rig, String cause) {
        Result doctor = rig.relay("doctor");
        assertThat(doctor.exitCode()).as(doctor.toString()).isOne();
        assertThat(doctor.stdout())
                .contains("will fail when it next connects", cause, "Run relay setup")
                .doesNotContain("-secret");
    }
}
