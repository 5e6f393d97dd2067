/** What mirrors share: one process at a time reads a stream, and serves snapshots of tables between its transactions. */
@NullMarked
package dev.relay.source.mirror;

import org.jspecify.annotations.NullMarked;
