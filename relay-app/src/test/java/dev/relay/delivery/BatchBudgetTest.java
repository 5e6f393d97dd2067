package dev.relay.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BatchBudgetTest {
    @Test
    void fiftyBusyWorkersTakeNoMoreThanFourAndTheLastOneBusyHasFullBatches() {
        BatchBudget budget = new BatchBudget(50);
        List<BatchBudget.Share> shares =
                Stream.generate(budget::newShare).limit(50).toList();
        long alone = shares.get(0).take();
        shares.forEach(BatchBudget.Share::take);

        assertThat(shares.stream().mapToLong(BatchBudget.Share::take).sum()).isBetween(alone, 4 * alone);

        shares.forEach(BatchBudget.Share::rest);
        assertThat(shares.get(7).take()).isEqualTo(alone).isEqualTo(4 << 20);
    }

    @Test
    void workersThatAreAddedLaterOpenTheirSinksWithASmallerShare() {
        BatchBudget budget = new BatchBudget(1);
        budget.growTo(32);
        budget.growTo(2);

        assertThat(budget.evenShare()).isEqualTo(512 << 10);
    }
}
