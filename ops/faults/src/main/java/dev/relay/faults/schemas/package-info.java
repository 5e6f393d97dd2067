/**
 * The schema torture: the packaged Relay beside generated tables, writes and migrations.
 *
 * <p>{@code CaseGenerator} makes a {@code Case} from a seed. A {@code Round} runs many cases on one installation, and
 * at each {@code Checkpoint} an {@code Oracle} compares the sinks with the source. {@code Shrinker} reduces a failure.
 */
@NullMarked
package dev.relay.faults.schemas;

import org.jspecify.annotations.NullMarked;
