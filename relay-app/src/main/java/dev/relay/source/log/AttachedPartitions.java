package dev.relay.source.log;

import static java.util.Objects.requireNonNull;

import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.postgres.TableName;
import dev.relay.staging.SubscriptionRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Notices a partition that was attached with rows in it. Those were never INSERTs into the log, so they are a gap. */
record AttachedPartitions(Database primary, SubscriptionRecord record, TableName table) {
    /** Looks at the partitions that are new since the last call, and records them if all is well. */
    Optional<String> gap(List<Long> partitions) {
        Optional<Set<Long>> known = record.partitions().map(Set::copyOf);
        if (known.filter(Set.copyOf(partitions)::equals).isPresent()) {
            return Optional.empty();
        }
        Optional<String> filled = partitions.stream()
                .filter(oid -> known.isPresent() && !known.get().contains(oid))
                .flatMap(oid -> primary.inTransaction(handle -> nameIfFilled(handle.getConnection(), oid)).stream())
                .findFirst();
        if (filled.isEmpty()) {
            record.recordPartitions(partitions);
        }
        return filled.map(name -> "the partition " + name + " was attached to " + table + " with rows in it");
    }

    /** Goes by whether the partition's first row is older than its entry in pg_inherits. */
    private Optional<String> nameIfFilled(Connection connection, long oid) throws SQLException {
        Sql.execute(connection, "set local statement_timeout = '1s'");
        // The workers' role may read a partition only through the log table.
        List<List<@Nullable String>> found = Sql.rows(connection, """
                select inhrelid::regclass, case when has_table_privilege(inhrelid, 'select') then inhrelid::regclass::text
                    else %s || ' where ' || coalesce(pg_get_partition_constraintdef(inhrelid), 'true') end
                from pg_inherits where inhrelid = %d
                """.formatted(Sql.literal(table.sql()), oid));
        if (found.isEmpty()) {
            return Optional.empty();
        }
        // No other transaction can have written to a table before the one that created it, whatever its id.
        boolean filled =
                !Sql.rows(connection, """
                        select from (select xmin, cmin from %s limit 1) first (written_in, written_by), pg_inherits i, pg_type t
                        where inhrelid = %d and typrelid = inhrelid
                          and case when written_in = i.xmin then written_by::text::int8 < i.cmin::text::int8
                                   else not t.xmin = i.xmin and age(written_in) > age(i.xmin) end
                        """.formatted(found.get(0).get(1), oid)).isEmpty();
        return filled ? Optional.of(requireNonNull(found.get(0).get(0))) : Optional.empty();
    }
}
