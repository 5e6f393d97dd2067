/**
 * The {@code documents} source. It captures the tables of a tree, keeps in staging which row is embedded in which, and
 * queues the key of each root whose document has changed. A worker then builds that document on the primary.
 */
@NullMarked
package dev.relay.source.tree;

import org.jspecify.annotations.NullMarked;
