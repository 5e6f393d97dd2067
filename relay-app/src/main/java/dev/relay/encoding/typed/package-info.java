/** The formats {@code relay} and {@code row} with a type for each value, as Avro and Connect's JSON need them. */
@NullMarked
package dev.relay.encoding.typed;

import org.jspecify.annotations.NullMarked;
