/** Tables in PostgreSQL or MySQL: typed ones for PostgreSQL's rows, and a relational mirror of MongoDB's documents. */
@NullMarked
package dev.relay.sink.sql;

import org.jspecify.annotations.NullMarked;
