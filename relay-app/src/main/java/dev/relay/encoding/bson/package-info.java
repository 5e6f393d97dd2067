/** Events as writes of MongoDB documents, for the sink and for scripts alike. */
@NullMarked
package dev.relay.encoding.bson;

import org.jspecify.annotations.NullMarked;
