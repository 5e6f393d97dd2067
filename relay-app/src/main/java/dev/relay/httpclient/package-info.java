/** Requests to the HTTP servers that the configuration names. */
@NullMarked
package dev.relay.httpclient;

import org.jspecify.annotations.NullMarked;
