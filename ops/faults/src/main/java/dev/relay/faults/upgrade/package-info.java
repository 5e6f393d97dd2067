/**
 * The upgrade torture: the released Relay leaves work of every kind in staging, and this build has to finish it.
 *
 * <p>{@code Release} builds the former, and {@code Scenario} goes through the upgrade on a {@code Site}. Each
 * {@code Source} remembers what was written to it, and {@code Oracle} compares what {@code Sinks} reads with that.
 */
@NullMarked
package dev.relay.faults.upgrade;

import org.jspecify.annotations.NullMarked;
