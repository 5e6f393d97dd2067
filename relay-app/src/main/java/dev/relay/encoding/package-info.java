/** Events as bytes: the keys, values and headers of messages, and documents as rows. Nothing here talks to a server. */
@NullMarked
package dev.relay.encoding;

import org.jspecify.annotations.NullMarked;
