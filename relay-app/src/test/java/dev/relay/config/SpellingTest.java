package dev.relay.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SpellingTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mian  | Did you mean "main"?
            AUDIT | Did you mean "audit"?
            aud   | Did you mean "audit"?
            nope  | Choose from "audit", "main".
            """)
    void onlyANameThatResemblesTheTypedOneIsSuggested(String typed, String hint) {
        assertThat(Spelling.hint(typed, List.of("main", "audit"))).isEqualTo(hint);
    }
}
