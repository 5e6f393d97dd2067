package dev.relay.sink.http;

import dev.relay.failure.Failure;
import dev.relay.failure.Threads;
import dev.relay.failure.Waits;
import dev.relay.httpclient.Reply;
import dev.relay.sink.Rejections;
import dev.relay.staging.SendPermit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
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

    /** If it is a {@code lastChance}, a refusal is the event's fault. */
    private record Request(List<Webhook> webhooks, long sent, boolean lastChance, CompletableFuture<Reply> reply) {}

    private final WebhookSender sender;
    private final ReceiverState state;
    private final Refusals refusals;
    private final SendPermit permit;
    private final BatchSize size;
    private final Executor threads;
    private final KeyQueues queues;
    private final Rejections rejections;
    private final int concurrency;
    private final long deadline;
    private final BlockingQueue<Request> answered = new LinkedBlockingQueue<>();
    private final List<String> newlyRefused = new ArrayList<>();
    private int delivered;
    private int rejected;
    private int finishedKeys;
    private int failuresInARow;
    private boolean heardFrom;

    /** The current round's last failure. */
    private @Nullable Failure failure;

    HttpWrite(
            WebhookSender sender,
            ReceiverState state,
            SendPermit permit,
            BatchSize size,
            Executor threads,
            KeyQueues queues,
            Rejections rejections) {
        this.sender = sender;
        this.state = state;
        this.refusals = state.refusals();
        this.permit = permit;
        this.size = size;
        this.threads = threads;
        this.queues = queues;
        this.rejections = rejections;
        this.concurrency = sender.config().concurrency();
        this.deadline = state.now() + DURATION;
    }

    void run() {
        Failure outage = sendRounds();
        // If many keys are refused and few come to their end, the receiver has probably stopped taking events.
        if (delivered > 0 && newlyRefused.size() <= Math.max(1, finishedKeys)) {
            newlyRefused.forEach(refusals::noteSuccessBeside);
        }
        List<Webhook> left = queues.heads();
        left.forEach(webhook -> rejections.postpone(webhook.event()));
        if (outage != null && !heardFrom) {
            // The fault may be this process's alone. Throwing gives other workers a turn at these lanes.
            throw outage;
        } else if (outage != null) {
            rejections.failAfterwards(outage);
        } else if (delivered + rejected == 0 && !left.isEmpty()) {
            obstacle(left).ifPresentOrElse(rejections::failAfterwards, () -> Waits.sleep(PAUSE));
        }
    }

    /** Returns the failure of the last round, if that came to nothing. */
    private @Nullable Failure sendRounds() {
        int fruitless = 0;
        while (fruitless < FRUITLESS_ROUNDS && awaitPause()) {
            queues.offerOnly(due());
            if (!queues.hasReady()) {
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

    /** Of the events that wait for a success to explain their refusal, only a few are tried: those tried longest ago. */
    private List<Webhook> due() {
        long now = state.now();
        List<Webhook> due = new ArrayList<>();
        List<Map.Entry<Long, Webhook>> probes = new ArrayList<>();
        for (Webhook head : queues.heads()) {
            Optional<Refusals.Refusal> refusal = refusals.of(head.id());
            if (refusal.isEmpty() || isLastChance(head, now)) {
                due.add(head);
            } else if (!heardFrom && now - refusal.get().last() > PROBE_GAP) {
                probes.add(Map.entry(refusal.get().last(), head));
            }
        }
        probes.stream()
                .sorted(Comparator.comparing(Map.Entry::getKey))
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
        int inFlight = 0;
        do {
            while (inFlight < concurrency
                    && failuresInARow < concurrency
                    && queues.hasReady()
                    && mayStart()
                    && start()) {
                inFlight++;
            }
            if (inFlight > 0) {
                settle(nextAnswered());
                inFlight--;
            }
        } while (inFlight > 0 || (failuresInARow < concurrency && queues.hasReady() && mayStart()));
    }

    /** Returns false, and ends the round, if staging gives no permit. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private boolean start() {
        long sequence;
        try {
            sequence = permit.next();
        } catch (Failure refused) {
            failure = refused;
            failuresInARow = concurrency;
            return false;
        }
        List<Webhook> webhooks =
                queues.take(size.get(), webhook -> refusals.of(webhook.id()).isPresent());
        long now = state.now();
        Request request = new Request(
                webhooks,
                now,
                isLastChance(webhooks.get(0), now),
                CompletableFuture.supplyAsync(() -> sender.send(webhooks, sequence), threads));
        request.reply().whenComplete((reply, thrown) -> answered.add(request));
        return true;
    }

    private Request nextAnswered() {
        try {
            return answered.take();
        } catch (InterruptedException stopping) {
            throw Failure.unavailable("interrupted while waiting for " + sender.receiver());
        }
    }

    private void settle(Request request) {
        Reply reply;
        try {
            reply = Threads.join(request.reply());
        } catch (Failure unanswered) {
            fail(unanswered);
            return;
        }
        heardFrom = true;
        List<Webhook> webhooks = request.webhooks();
        if (reply.isSuccess()) {
            failuresInARow = 0;
            delivered += webhooks.size();
            finishedKeys += queues.delivered(webhooks);
            refusals.succeeded(webhooks.stream().map(Webhook::id).toList(), request.sent());
            size.succeeded();
        } else if (!REFUSALS.contains(reply.status())) {
            Failure answer = sender.receiver().failure(reply);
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

    private void refuse(Webhook webhook, Request request, int status) {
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
                .map(refusal -> Failure.needsPerson(sender.receiver() + " answers HTTP " + refusal.status()
                        + ", and has taken no event since. Check the sink's secret and headers. "
                        + (left.get(0).event().isBarrier()
                                ? "If it cannot take a truncate, give the sink where: op <> 't'."
                                : "An event that is at fault becomes a dead letter once another succeeds.")));
    }
}
