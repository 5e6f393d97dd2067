package dev.relay.faults;

import static dev.relay.faults.Finding.DUPLICATE;
import static dev.relay.faults.Finding.INVENTED;
import static dev.relay.faults.Finding.LOST;
import static dev.relay.faults.Finding.REORDERED;
import static dev.relay.faults.Finding.STALE_ENRICHMENT;
import static dev.relay.faults.Finding.STALE_LAST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CheckerTest {
    // The ids run against the order of commits.
    private static final Row A1 = new Row(30, 7, 1, "first");
    private static final Row A2 = new Row(20, 7, 2, "second");
    private static final Row A3 = new Row(10, 7, 3, "third");
    private static final Row B1 = new Row(40, 8, 1, "other");

    @Test
    void aRowLosesOnlyTheSpareColumnsThatWereDropped() {
        Row row = new Row(1, 1, 1, "amount=5 spare_1=1 or so spare_12=12 spare_2=2.5 spares={\"spare_1\":\"1\"}");

        assertThat(row.without(List.of(1, 2)).content()).isEqualTo("amount=5 spare_12=12 spares={\"spare_1\":\"1\"}");
    }

    @Test
    void accountsMayInterleaveAndIdsMayFall() {
        Tally tally = check(of(A1), of(B1), of(A2), of(A3));

        assertThat(counts(tally)).isEmpty();
        assertThat(tally.clean()).isTrue();
    }

    @Test
    void aBatchSentAgainInOrderMakesOnlyDuplicates() {
        Tally tally = check(of(A1), of(A2), of(A3), of(A2), of(A3), of(B1));

        assertThat(counts(tally)).isEqualTo(Map.of(DUPLICATE, 2L));
        assertThat(tally.clean()).isTrue();
    }

    @Test
    void rowsThatNeverArriveAreLost() {
        Tally tally = check(of(A1), of(A3));

        assertThat(counts(tally)).isEqualTo(Map.of(LOST, 2L));
        assertThat(tally.clean()).isFalse();
        assertThat(tally.toString()).contains("lost: " + A2, "lost: " + B1);
    }

    @Test
    void aFirstArrivalBehindANewerOneIsReordered() {
        assertThat(counts(check(of(A2), of(A1), of(A3), of(B1)))).isEqualTo(Map.of(REORDERED, 1L));
    }

    @Test
    void anAccountSplitOverPartitionsHasNoOrder() {
        assertThat(counts(check(of(A1), of(A2), new Arrival(1, "7", "10", A3, 3), of(B1))))
                .isEqualTo(Map.of(REORDERED, 1L));
    }

    @Test
    void anOldDuplicateWithTheLastWordIsStaleLast() {
        assertThat(counts(check(of(A1), of(A2), of(A3), of(A2), of(B1))))
                .isEqualTo(Map.of(STALE_LAST, 1L, DUPLICATE, 1L));
    }

    @Test
    void enrichmentMayBeNewerThanItsEventButNotOlderOrMissing() {
        assertThat(counts(check(of(A1, 3), of(A2, 1), of(A3, 0), of(B1)))).isEqualTo(Map.of(STALE_ENRICHMENT, 2L));
    }

    @Test
    void whateverThePrimaryDidNotCommitIsInvented() {
        Stream.of(
                        of(new Row(99, 7, 3, "rolled back")),
                        of(new Row(99, 9, 1, "no such account")),
                        of(new Row(10, 7, 3, "altered")),
                        of(A3, 4),
                        new Arrival(0, "8", "10", A3, 3),
                        new Arrival(0, "7", "11", A3, 3))
                .forEach(invented -> assertThat(counts(check(of(A1), of(A2), of(A3), of(B1), invented)))
                        .as("%s", invented)
                        .isEqualTo(Map.of(INVENTED, 1L)));
    }

    @Test
    void anAlteredRecordDoesNotStandInForItsRow() {
        assertThat(counts(check(of(A1), of(new Row(20, 7, 2, "altered")), of(A3), of(B1))))
                .isEqualTo(Map.of(INVENTED, 1L, LOST, 1L));
    }

    @Test
    void aPrimaryWithAGapInItsVersionsIsNoOracle() {
        assertThatThrownBy(() -> new Checker(List.of(A1, A3))).hasMessageContaining("account 7");
    }

    private static Arrival of(Row row) {
        return of(row, row.version());
    }

    private static Arrival of(Row row, long enrichedVersion) {
        return new Arrival(0, Long.toString(row.account()), Long.toString(row.id()), row, enrichedVersion);
    }

    private static Tally check(Arrival... topic) {
        Checker checker = new Checker(List.of(A1, A2, A3, B1));
        Stream.of(topic).forEach(checker::accept);
        return checker.finish();
    }

    private static Map<Finding, Long> counts(Tally tally) {
        return Stream.of(Finding.values())
                .filter(finding -> tally.count(finding) > 0)
                .collect(Collectors.toMap(finding -> finding, tally::count));
    }
}
