/** Where formats and encodings meet: a format gives a type and pushes values, and an encoding makes bytes of them. */
@NullMarked
package dev.relay.encoding.model;

import org.jspecify.annotations.NullMarked;
