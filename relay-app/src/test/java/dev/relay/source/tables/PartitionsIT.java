package dev.relay.source.tables;

import static dev.relay.testing.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Rig;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A partitioned table without a primary key, whose new partitions start with no replica identity. */
class PartitionsIT {
    @ParameterizedTest
    @ValueSource(ints = {15, 18})
    void noPartitionMakesTheApplicationsWritesFailAndAllAreMirrored(int version) throws IOException {
        try (Rig rig = Replayed.rig(version)) {
            rig.primary.execute("""
                    create table visits (day int, page text) partition by list (day);
                    create table first partition of visits for values in (1);
                    create table second (page text, day int);
                    alter table visits attach partition second for values in (2);
                    alter table visits replica identity full; alter table first replica identity full; alter table second replica identity full;
                    insert into visits values (1, 'a'), (1, 'a'), (2, 'a'), (2, 'b')
                    """);
            rig.setUp(Replayed.PIPELINE);
            rig.primary.execute(
                    "create table third partition of visits for values in (3); insert into visits values (3, 'a')");
            rig.primary.execute("update visits set page = 'c' where page = 'a'; delete from visits where page = 'b'");
            rig.primary.execute("alter table third replica identity full");

            rig.start("run");
            eventually(() -> Replayed.assertMirrored(rig, "public.visits"));
            for (String change : List.of(
                    "update visits set day = 3 where day = 2",
                    "truncate first",
                    "truncate visits; insert into visits values (2, 'd')",
                    "alter table visits add primary key (day, page); insert into visits values (1, 'e')")) {
                rig.primary.execute(change);
                eventually(() -> Replayed.assertMirrored(rig, "public.visits"));
            }
            assertThat(rig.published())
                    .filteredOn(record -> record.value() != null)
                    .allMatch(
                            record -> record.json().at("/source/table").asText().equals("visits"));
            rig.relay("status").orThrow();
        }
    }
}
