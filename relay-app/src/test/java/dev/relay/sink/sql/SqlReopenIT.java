package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.relay.failure.Failure;
import dev.relay.sink.Sink;
import java.util.List;
import org.junit.jupiter.api.Test;

class SqlReopenIT extends Mirroring {
    @Test
    void reopeningASinkUnderItsIdFencesTheEarlierSessionAndLeavesOneRecord() {
        sink.close();
        Sink first = closedAfterwards(destination.enlist(destination.connect(), 7, repairs::add));
        write(first, List.of(put("{_id: 'a'}")));

        Sink reopened = closedAfterwards(destination.enlist(destination.connect(), 7, repairs::add));

        assertThatThrownBy(() -> write(first, List.of(put("{_id: 'stale'}")))).isInstanceOf(Failure.class);
        write(reopened, List.of(put("{_id: 'b'}")));
        assertHolds(List.of(document("a"), document("b")));
        assertThat(warehouse.query("select count(*) from relay_mirror.workers")).containsExactly("1");
    }
}
