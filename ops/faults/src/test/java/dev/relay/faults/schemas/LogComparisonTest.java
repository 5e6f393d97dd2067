package dev.relay.faults.schemas;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.faults.schemas.Finding.Kind;
import dev.relay.faults.schemas.LogComparison.Need;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class LogComparisonTest {
    private static final String RIGHT = "{'code':'007','ad':{'k':1}}";

    private final LogComparison.History code = new LogComparison.History();

    @Test
    void aRepeatWithTheSameIdIsRight() {
        assertThat(compare(Need.LIVE, event(RIGHT, "1"), event(RIGHT, "1"))).isEmpty();
    }

    @Test
    void aRepeatWithAnotherIdIsFound() {
        assertThat(compare(Need.LIVE, event(RIGHT, "1"), event(RIGHT, "2"))).contains(Kind.CHANGED_ID);
    }

    @Test
    void anInsertWithNoEventIsMissing() {
        assertThat(compare(Need.LIVE)).contains(Kind.MISSING_ROW);
    }

    @Test
    void aLiveEventDoesNotStandInForABackfill() {
        assertThat(compare(Need.REPLAY, event(RIGHT, "1"))).contains(Kind.MISSING_ROW);
    }

    @Test
    void aValueThatIsRespelledLeftOutOrInventedIsWrong() {
        for (String members : List.of("'code':'7',", "", "'code':'007','more':1,")) {
            assertThat(compare(Need.LIVE, event("{" + members + "'ad':{'k':1}}", "1")))
                    .contains(Kind.WRONG_VALUE);
        }
    }

    @Test
    void aLookupThatMissesItsRowIsFound() {
        for (String value : List.of("{'code':'007','ad':null}", "null")) {
            assertThat(compare(Need.LIVE, event(value, "1"))).contains(Kind.WRONG_ENRICHMENT);
        }
    }

    private Optional<Kind> compare(Need need, Message... events) {
        code.saw("code", "text");
        SourceTable.Cell cell = new SourceTable.Cell(Json.parse("\"007\""), "007", "007");
        List<LogComparison.Value> values = List.of(new LogComparison.Value(code, code.retypes, cell, false));
        LogComparison.Version row = new LogComparison.Version("0", values, Json.parse("{\"k\":1}"), false, need);
        return new LogComparison("ad", List.of(row), List.of())
                .with(List.of(events))
                .map(Finding::kind);
    }

    private static Message event(String value, String id) {
        return new Message("0", Json.parse(value.replace('\'', '"')), id, false);
    }
}
