/** MongoDB's change stream into the queue, with snapshots of collections between its batches. */
@NullMarked
package dev.relay.source.mongodb;

import org.jspecify.annotations.NullMarked;
