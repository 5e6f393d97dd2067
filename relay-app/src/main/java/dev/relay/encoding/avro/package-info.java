/** Typed messages as Avro, with their schemas in a registry that speaks Confluent's API. */
@NullMarked
package dev.relay.encoding.avro;

import org.jspecify.annotations.NullMarked;
