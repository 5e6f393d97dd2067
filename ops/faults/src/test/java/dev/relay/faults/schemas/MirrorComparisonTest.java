package dev.relay.faults.schemas;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.relay.faults.schemas.Finding.Kind;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class MirrorComparisonTest {
    private static final String ROW = "{'id':1,'n':0,'price':1.50,'note':null}";
    private static final Message RIGHT = record(1, "{'op':'c','after':" + ROW + "}");
    private static final Message OTHER = record(2, "{'op':'c','after':{'id':2,'n':1}}");
    private static final Message TRUNCATE = new Message(null, Json.parse("{\"op\":\"t\"}"), "", false);

    @Test
    void onlyEachKeysLastRecordAfterTheLastTruncateCounts() {
        Message stale = record(1, "{'op':'c','after':{'id':1,'n':0,'price':9}}");
        assertThat(compare(OTHER, TRUNCATE, stale, OTHER, RIGHT, record(2, "null")))
                .isEmpty();
    }

    @Test
    void aTombstoneForALiveKeyIsAMissingRow() {
        assertThat(compare(RIGHT, record(1, "null"))).contains(Kind.MISSING_ROW);
    }

    @Test
    void aRowThatTheSourceLacksIsFound() {
        assertThat(compare(RIGHT, OTHER)).contains(Kind.EXTRA_ROW);
    }

    @Test
    void aValueThatIsRespelledLeftOutOrLeftOverIsWrong() {
        for (String rest : List.of(",'price':1.5", "", ",'price':1.50,'dropped':null")) {
            assertThat(compare(record(1, "{'op':'u','after':{'id':1,'n':0" + rest + "}}")))
                    .contains(Kind.WRONG_VALUE);
        }
    }

    @Test
    void aRowUnderAnotherKeyIsWrong() {
        assertThat(compare(record(7, "{'op':'c','after':" + ROW + "}"))).contains(Kind.WRONG_VALUE);
    }

    @Test
    void aNullThatNoRowHadIsInvented() {
        assertThat(compare(record(2, "{'op':'d','before':{'id':2,'n':null}}"), RIGHT))
                .contains(Kind.INVENTED_BEFORE);
    }

    private static Optional<Kind> compare(Message... records) {
        List<ObjectNode> rows = List.of((ObjectNode) Json.parse(ROW.replace('\'', '"')));
        return new MirrorComparison("item", List.of("id"), rows)
                .withRecords(List.of(records))
                .map(Finding::kind);
    }

    private static Message record(int id, String value) {
        return new Message("{\"id\":" + id + "}", Json.parse(value.replace('\'', '"')), "", false);
    }
}
