package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import org.jspecify.annotations.Nullable;

/** A Kafka record. A tombstone's value is JSON's null. */
record Message(@Nullable String key, JsonNode value, String id, boolean replay) {}
