/** The one event that all sources give, its schema, and how a queue holds it. */
@NullMarked
package dev.relay.event;

import org.jspecify.annotations.NullMarked;
