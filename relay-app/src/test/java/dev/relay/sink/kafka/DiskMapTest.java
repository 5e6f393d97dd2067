package dev.relay.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class DiskMapTest {
    private static final int GROUPS = 3;

    @Test
    void itHoldsWhatAMapInMemoryWouldAcrossGrowthAndMovesBetweenGroups() {
        Random random = new Random(1);
        Map<String, List<Long>> expected = new HashMap<>();
        Map<String, List<Long>> listed = new HashMap<>();
        try (DiskMap map = new DiskMap(1)) {
            for (int put = 0; put < 200_000; put++) {
                int number = random.nextInt(80_000);
                String key = number == 0 ? "" : "x".repeat(number % 23) + number;
                int group = random.nextInt(GROUPS);
                long value = random.nextInt();
                map.put(key.getBytes(UTF_8), new DiskMap.Entry(group, new long[] {value}), held -> held[0] > value);
                expected.merge(key, List.of((long) group, value), (held, added) -> held.get(1) > value ? held : added);
            }
            for (int group = 0; group < GROUPS; group++) {
                map.forEach(group, (key, value) -> {
                    List<Long> entry = List.of((long) map.get(key).group(), value[0]);
                    assertThat(listed.put(new String(key, UTF_8), entry)).isNull();
                });
            }
            assertThat(map.get("absent".getBytes(UTF_8))).isNull();
        }
        assertThat(listed.equals(expected)).isTrue();
    }
}
