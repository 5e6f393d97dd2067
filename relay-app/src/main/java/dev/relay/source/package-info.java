/** The lifecycle that all sources share, and what each type of source must supply. */
@NullMarked
package dev.relay.source;

import org.jspecify.annotations.NullMarked;
