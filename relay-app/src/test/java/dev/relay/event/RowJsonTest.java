package dev.relay.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.postgres.PgType;
import org.junit.jupiter.api.Test;

class RowJsonTest {
    private static final PgType JSONB = new PgType(3802, "jsonb", 'U', ',', null);
    private static final PgType JSONB_ARRAY = new PgType(3807, "jsonb[]", 'A', ',', JSONB);

    @Test
    void anArrayOfJsonKeepsEachElementAsOneDocument() {
        byte[] json = "[{\"k\": [1.10]},[],\"é\",1000,true,null]".getBytes(UTF_8);

        assertThat(RowJson.input(JSONB_ARRAY, json))
                .isEqualTo("{\"{\\\"k\\\": [1.10]}\",\"[]\",\"\\\"é\\\"\",\"1000\",\"true\",NULL}");
    }

    @Test
    void jsonsNullIsAValueInAKey() {
        assertThat(RowJson.keyInput(JSONB, "null".getBytes(UTF_8))).isEqualTo("null");
    }
}
