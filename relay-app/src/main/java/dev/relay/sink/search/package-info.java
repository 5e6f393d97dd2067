/** Rows as documents in OpenSearch or Elasticsearch, through the requests that both understand. */
@NullMarked
package dev.relay.sink.search;

import org.jspecify.annotations.NullMarked;
