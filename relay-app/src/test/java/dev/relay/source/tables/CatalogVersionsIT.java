package dev.relay.source.tables;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.config.NamePattern;
import dev.relay.config.Selection;
import dev.relay.postgres.Database;
import dev.relay.postgres.PostgresUrl;
import dev.relay.testing.Db;
import dev.relay.testing.SharedServers;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Describing thousands of tables is costly, so only those whose version has changed are described. */
class CatalogVersionsIT {
    @Test
    void onlyATablesOwnDdlChangesItsVersion() {
        Db db = Db.on(SharedServers.postgres(15));
        db.execute("""
                create table plain (id int primary key);
                create table parted (id int primary key) partition by list (id);
                create table one partition of parted for values in (1)
                """);
        TableCatalog catalog = new TableCatalog(
                Database.direct("the primary", PostgresUrl.parse(db.url())),
                new Selection(
                        List.of(new NamePattern("public.*", Pattern.compile("public"), Pattern.compile(".*"))),
                        List.of()),
                "unused");
        long plain = db.number("select 'plain'::regclass::oid");
        long parted = db.number("select 'parted'::regclass::oid");
        Map<Long, Long> before = CatalogVersions.of(catalog);

        db.execute("""
                create temporary table scratch (id int primary key, note text);
                create schema other; create table other.t (id int primary key);
                insert into plain values (1); analyze
                """);
        assertThat(CatalogVersions.of(catalog)).containsOnlyKeys(plain, parted).isEqualTo(before);

        db.execute("truncate one");
        assertThat(CatalogVersions.of(catalog))
                .containsEntry(plain, before.get(plain))
                .doesNotContainEntry(parted, before.get(parted));
    }
}
