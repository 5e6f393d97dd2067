package dev.relay.sink.http;

import dev.relay.failure.Failure;
import dev.relay.failure.Waits;
import dev.relay.httpclient.HttpService;
import dev.relay.httpclient.Reply;
import dev.relay.sink.Rejections;
import dev.relay.staging.SendPermit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One batch's way to the receiver. It goes in rounds: a round sends all that it can, and a key whose request fails sits
 * out the rest of it. Whatever is left in the end is postponed, so that what has arrived is not sent again.
 */
final class HttpWrite {
    /** No request starts later than this, so that a stop or a handover of lanes need not wait for a slow receiver. */
    private static final long DURATION = Duration.ofSeconds(3).toNanos();

    private static final Duration PAUSE = Duration.ofMillis(100);

    /** While nothing explains a refusal, the event is tried again this often at most. */
    private static final long PROBE_GAP = Duration.ofSeconds(1).toNanos();

    /** One failure may be a connection that the receiver had just closed, so it takes two to make an outage. */
    private static final int FRUITLESS_ROUNDS = 2;

    private static final Set<Integer> REFUSALS = Set.of(400, 413, 415, 422);

    private final InFlight inFlight;
    private final HttpService receiver;
    private final ReceiverState state;
    private final Refusals refusals;
    private final SendPermit permit;
    private final BatchSize size;
    private final WebhookFeed feed;
    private final KeyQueues queues = new KeyQueues();
    private final Rejections rejections;
    private final int concurrency;
    private final long deadline;
    private final List<String> newlyRefused = new ArrayList<>();
    private final Set<String> servedKeys = new HashSet<>();
    private int delivered;
    private int rejected;
    private int failuresInARow;
    private boolean heardFrom;

    /** The current round's last failure. */
    private @Nullable Failure failure;

    HttpWrite(InFlight inFlight, ReceiverState state, SendPermit permit, BatchSize size, WebhookFeed feed) {
        this.inFlight = inFlight;
        this.receiver = inFlight.sender().receiver();
        this.state = state;
        this.refusals = state.refusals();
        this.permit = permit;
        this.size = size;
        this.feed = feed;
        this.rejections = feed.rejections();
        this.concurrency = inFlight.sender().config().concurrency();
        this.deadline = state.now() + DURATION;
    }

    void run() {
        Failure outage = sendRounds();
        List<Webhook> left = queues.heads();
        left.forEach(webhook -> rejections.postpone(webhook.event()));
        left.forEach(webhook -> servedKeys.remove(webhook.key()));
        boolean unread = feed.postponeRest();
        // If many keys are refused and few come to their end, the receiver has probably stopped taking events.
        if (!unread && delivered > 0 && newlyRefused.size() <= Math.max(1, servedKeys.size())) {
            newlyRefused.forEach(refusals::noteSuccessBeside);
        }
        if (outage != null && !heardFrom) {
            // The fault may be this process's alone. Throwing gives other workers a turn at these lanes.
            throw outage;
        } else if (outage != null) {
            rejections.failAfterwards(outage);
        } else if (delivered + rejected == 0 && (unread || !left.isEmpty())) {
            obstacle(left).ifPresentOrElse(rejections::failAfterwards, () -> Waits.sleep(PAUSE));
        }
    }

    /** Returns the failure of the last round, if that came to nothing. */
    private @Nullable Failure sendRounds() {
        int fruitless = 0;
        while (fruitless < FRUITLESS_ROUNDS && awaitPause()) {
            fill();
            queues.offerOnly(due());
            if (!hasReady()) {
                break;
            }
            int before = delivered + rejected;
            sendRound();
            fruitless = failure != null && delivered + rejected == before ? fruitless + 1 : 0;
            if (failure != null) {
                Waits.sleep(PAUSE);
            }
        }
        return fruitless > 0 ? failure : null;
    }

    /** Returns whether there is time left after any pause that the receiver has asked for. */
    private boolean awaitPause() {
        ReceiverState.Pause pause = state.pause();
        if (pause != null && pause.until() < deadline) {
            Waits.sleep(Duration.ofNanos(pause.until() - state.now()).plusMillis(1));
        }
        return mayStart();
    }

    private boolean mayStart() {
        return state.now() < deadline && state.pause() == null;
    }

    private boolean hasReady() {
        fill();
        return queues.readyKeys() > 0;
    }

    /** Reads on until there are enough keys for a request. */
    private void fill() {
        while (queues.readyKeys() < size.get()) {
            Webhook next = feed.next();
            if (next == null) {
                return;
            }
            queues.add(next, !isDue(next, state.now()));
        }
    }

    private boolean isDue(Webhook webhook, long now) {
        return refusals.of(webhook.id()).isEmpty() || isLastChance(webhook, now);
    }

    /** Of the events that wait for a success to explain their refusal, only a few are tried: those tried longest ago. */
    private List<Webhook> due() {
        long now = state.now();
        List<Webhook> due = new ArrayList<>();
        List<Map.Entry<Long, Webhook>> probes = new ArrayList<>();
        for (Webhook head : queues.heads()) {
            if (isDue(head, now)) {
                due.add(head);
            } else if (!heardFrom) {
                refusals.of(head.id())
                        .filter(refusal -> now - refusal.last() > PROBE_GAP)
                        .ifPresent(refusal -> probes.add(Map.entry(refusal.last(), head)));
            }
        }
        probes.stream()
                .sorted(Map.Entry.comparingByKey())
                .limit(concurrency)
                .forEach(probe -> due.add(probe.getValue()));
        return due;
    }

    /** A dead letter that is refused again simply stays one. Nothing else is sent until its retry has ended. */
    private boolean isLastChance(Webhook webhook, long now) {
        return rejections.isRetry() || refusals.isLastChance(webhook.id(), now);
    }

    private void sendRound() {
        failure = null;
        failuresInARow = 0;
        // The lanes may have been another worker's since the last permit, whose numbers would then be too low.
        permit.expire();
        while (true) {
            if (inFlight.count() < concurrency && failuresInARow < concurrency && hasReady() && mayStart()) {
                start();
            } else if (inFlight.count() > 0) {
                settle(inFlight.next());
            } else {
                return;
            }
        }
    }

    /** Ends the round if staging gives no permit. */
    private void start() {
        try {
            long sequence = permit.next();
            List<Webhook> webhooks =
                    queues.take(size.get(), webhook -> refusals.of(webhook.id()).isPresent());
            long now = state.now();
            inFlight.start(new InFlight.Request(webhooks, now, isLastChance(webhooks.get(0), now)), sequence);
        } catch (Failure refused) {
            failure = refused;
            failuresInARow = concurrency;
        }
    }

    private void settle(InFlight.Answer answered) {
        InFlight.Request request = answered.request();
        Reply reply;
        try {
            reply = answered.reply();
        } catch (Failure unanswered) {
            fail(unanswered);
            return;
        }
        heardFrom = true;
        List<Webhook> webhooks = request.webhooks();
        if (reply.isSuccess()) {
            failuresInARow = 0;
            delivered += webhooks.size();
            queues.delivered(webhooks);
            webhooks.forEach(webhook -> servedKeys.add(webhook.key()));
            refusals.succeeded(webhooks.stream().map(Webhook::id).toList(), request.sent());
            size.succeeded();
        } else if (!REFUSALS.contains(reply.status())) {
            Failure answer = receiver.failure(reply);
            fail(answer);
            if (!reply.retryAfter().isZero()) {
                state.pauseFor(reply.retryAfter(), answer);
            }
        } else if (webhooks.size() > 1) {
            size.refused(webhooks.size());
            queues.handBack(webhooks);
        } else {
            refuse(webhooks.get(0), request, reply.status());
        }
    }

    private void fail(Failure cause) {
        failure = cause;
        failuresInARow++;
    }

    private void refuse(Webhook webhook, InFlight.Request request, int status) {
        if (request.lastChance()) {
            // The reply's body is left out, since it may quote the URL or the headers.
            rejections.add(
                    webhook.event(),
                    "the receiver refuses the event with HTTP " + status + ": its webhook-id is " + webhook.id());
            rejected++;
            queues.drop(webhook);
            refusals.forget(webhook.id());
        } else {
            if (refusals.of(webhook.id()).isEmpty()) {
                newlyRefused.add(webhook.id());
            }
            refusals.refused(webhook.id(), status, request.sent(), state.now());
        }
    }

    /** Why nothing could be sent, unless that may yet pass by itself. */
    private Optional<Failure> obstacle(List<Webhook> left) {
        ReceiverState.Pause pause = state.pause();
        if (pause != null) {
            return Optional.of(pause.reason());
        }
        long now = state.now();
        return left.stream()
                .filter(webhook -> !isLastChance(webhook, now))
                .flatMap(webhook -> refusals.of(webhook.id()).stream())
                .filter(refusal -> now - refusal.first() > Refusals.GRACE)
                .findFirst()
                .map(refusal -> Failure.needsPerson(receiver + " answers HTTP " + refusal.status()
                        + ", and has taken no event since. Check the sink's secret and headers. "
                        + (left.get(0).event().isBarrier()
                                ? "If it cannot take a truncate, give the sink where: op <> 't'."
                                : "An event that is at fault becomes a dead letter once another succeeds.")));
    }
}
