package dev.relay.faults.schemas;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.faults.TortureCommand;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class SchemaTortureIT {
    /** The seeds lie in two blocks: one on PostgreSQL 18 with the lesser role, and one on 15. */
    @Test
    void aShortRunFindsNothing() {
        assertThat(TortureCommand.execute("--schemas", "--seed=27", "--cases=48", "--shrink=0"))
                .isZero();
    }

    @Test
    @Tag("long")
    void randomTreesEqualSql() {
        assertThat(TortureCommand.execute("--schemas", "--seed=5", "--cases=0", "--trees=10"))
                .isZero();
    }
}
