/** The {@code http} sink: events as webhooks. */
@NullMarked
package dev.relay.sink.http;

import org.jspecify.annotations.NullMarked;
