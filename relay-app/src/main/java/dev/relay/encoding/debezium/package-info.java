/** The format of Debezium's PostgreSQL connector: its envelope, its keys and its types. */
@NullMarked
package dev.relay.encoding.debezium;

import org.jspecify.annotations.NullMarked;
