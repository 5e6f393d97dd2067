package dev.relay.sink.http;

import static dev.relay.sink.http.Refusals.GRACE;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class RefusalsTest {
    private final Refusals refusals = new Refusals();

    @Test
    void onlyASuccessThatWasSentAfterTheRefusalArrivedCountsAgainstTheEvent() {
        refusals.refused("bad", 400, 10, 20);
        refusals.succeeded(List.of("under way"), 15);
        assertThat(refusals.isLastChance("bad", 10 * GRACE)).isFalse();

        refusals.succeeded(List.of("later"), 21);
        assertThat(refusals.isLastChance("bad", 30)).isTrue();
        assertThat(refusals.isLastChance("never refused", 30)).isFalse();
    }

    @Test
    void successesBesideAnEventCountAfterAQuietWhile() {
        refusals.succeeded(List.of("good"), 5);
        refusals.refused("bad", 422, 10, 20);
        refusals.refused("also bad", 422, 11, 21);
        refusals.noteSuccessBeside("bad");
        refusals.refused("bad", 422, 100, 110);

        assertThat(refusals.isLastChance("bad", GRACE)).isFalse();
        assertThat(refusals.isLastChance("bad", GRACE + 21)).isTrue();
    }

    @Test
    void theyDoNotCountIfNewerEventsAreRefusedToo() {
        refusals.succeeded(List.of("before the secret changed"), 5);
        refusals.refused("first", 400, 10, 20);
        refusals.noteSuccessBeside("first");
        refusals.refused("next", 400, 30, 40);

        assertThat(refusals.isLastChance("first", 10 * GRACE)).isFalse();
    }

    @Test
    void anEventThatSucceedsAfterAllStartsAfresh() {
        refusals.refused("event", 400, 10, 20);
        refusals.succeeded(List.of("event"), 30);

        assertThat(refusals.isLastChance("event", 40)).isFalse();
    }
}
