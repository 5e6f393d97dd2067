package dev.relay.source.slot;

import dev.relay.postgres.Database;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Shows that someone has set a publication's options, even if they have since been set back. Changes were not published
 * meanwhile.
 *
 * @param row the version of its row in the catalog
 * @param excuses what else gives that row a new version: another OID or owner, or the comment that setup writes
 */
public record PublicationVersion(String row, String excuses) {
    /** Empty if it does not exist. */
    public static Optional<PublicationVersion> of(Database primary, String name) {
        return primary.find("""
                        select p.xmin::text, concat_ws(' ', p.oid, pubowner, d.xmin)
                        from pg_publication p left join pg_description d on objoid = p.oid and classoid = p.tableoid
                        where pubname = ?
                        """, PublicationVersion.class, name);
    }

    /** As staging stores it. */
    public String text() {
        return row + ": " + excuses;
    }

    public boolean wasAlteredSince(@Nullable String earlier) {
        return earlier != null && !earlier.equals(text()) && earlier.endsWith(": " + excuses);
    }
}
