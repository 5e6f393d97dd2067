package dev.relay.sink.search;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RepeatedMembersTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"a":1,"a":2}                             | {"a":2}
            { "é" : [1] , "b":1.50 ,"é":null,"é":3 }  | { "b":1.50 ,"é":3 }
            {"a":1,"\\u0061":2,"":3,"":4}             | {"\\u0061":2,"":4}
            {"a":{"b":1,"b":2},"a":[{"c":1,"c":1e2}]} | {"a":[{"c":1e2}]}
            [{"a":{"a":1},"doc":2},{"a":2}]           | [{"a":{"a":1},"doc":2},{"a":2}]
            "{\\"a\\":1,\\"a\\":2}"                   | "{\\"a\\":1,\\"a\\":2}"
            """)
    void theLastMemberOfANameStaysAndNothingElseChanges(String value, String expected) {
        String row = "{\"id\":1,\"doc\":%s}";

        assertThat(RepeatedMembers.removed(row.formatted(value).getBytes(UTF_8)))
                .asString(UTF_8)
                .isEqualTo(row.formatted(expected));
    }
}
