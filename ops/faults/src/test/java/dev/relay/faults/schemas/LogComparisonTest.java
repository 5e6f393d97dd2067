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

    @Test
    void anotherSinksRowIsComparedInEveryValue() {
        LogComparison log = committed(Need.LIVE);

        assertThat(held(log, "'code':'007','ad':{'k':1}", true)).isEmpty();
        assertThat(held(log, "'code':'7','ad':{'k':1}", true)).contains(Kind.WRONG_VALUE);
        assertThat(held(log, "'code':'007','ad':{'k':2}", true)).contains(Kind.WRONG_ENRICHMENT);
    }

    @Test
    void onlyASinkThatConvertsMayChangeAValueForItsColumnsNewTypeAndNoneMayLoseIt() {
        LogComparison log = committed(Need.LIVE);
        code.retype("integer");

        assertThat(held(log, "'code':7,'ad':{'k':1}", true)).isEmpty();
        assertThat(held(log, "'code':7,'ad':{'k':1}", false)).contains(Kind.WRONG_VALUE);
        assertThat(held(log, "'code':null,'ad':{'k':1}", true)).contains(Kind.WRONG_VALUE);
    }

    private static Optional<Kind> held(LogComparison log, String members, boolean converts) {
        return log.withRows(
                        List.of(event("{'n':0," + members + "}", "1").value()),
                        new LogComparison.Spelling(value -> value, converts))
                .map(Finding::kind);
    }

    private Optional<Kind> compare(Need need, Message... events) {
        return committed(need).with(List.of(events)).map(Finding::kind);
    }

    private LogComparison committed(Need need) {
        code.saw("code", "text");
        LogComparison.History n = new LogComparison.History();
        n.saw("n", "integer");
        // The topic's events above leave it out.
        n.dropped = true;
        SourceTable.Cell cell = new SourceTable.Cell(Json.parse("\"007\""), "007", "007");
        List<LogComparison.Value> values = List.of(
                new LogComparison.Value(code, code.retypes, cell, false),
                new LogComparison.Value(n, n.retypes, new SourceTable.Cell(Json.parse("0"), "0", "0"), false));
        LogComparison.Version row = new LogComparison.Version("0", values, Json.parse("{\"k\":1}"), false, need);
        return new LogComparison("ad", List.of(row), List.of());
    }

    private static Message event(String value, String id) {
        return new Message("0", Json.parse(value.replace('\'', '"')), id, false);
    }
}
