package dev.relay.sink.http;

import dev.relay.encoding.model.Unencodable;
import dev.relay.event.ChangeEvent;
import dev.relay.sink.Rejections;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** Encodes a batch's events as they are needed, since one write may get through only a few of them. */
record WebhookFeed(Iterator<ChangeEvent> events, WebhookEncoder encoder, Rejections rejections) {
    /** Null at the end. */
    @Nullable
    Webhook next() {
        while (events.hasNext()) {
            ChangeEvent event = events.next();
            try {
                Webhook webhook = rejections.stops(event) ? null : encoder.encode(event);
                if (webhook != null) {
                    return webhook;
                }
            } catch (Unencodable unfit) {
                rejections.add(event, unfit.reason());
            }
        }
        return null;
    }

    /** Returns whether there were any. */
    boolean postponeRest() {
        boolean any = events.hasNext();
        events.forEachRemaining(rejections::postpone);
        return any;
    }
}
