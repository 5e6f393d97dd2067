package dev.relay.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

/** For tests of masking, whose hidden values all hold the word {@link #MARK}. */
public final class Secrets {
    public static final String MARK = "SECRET";

    /** Makes {@code hashed(value, key)}, which is what {@code mask: hash} should give. */
    public static final String HASHED = """
            create schema crypto; create extension pgcrypto schema crypto;
            create function hashed(value anyelement, key text default 'pepper') returns text language sql
                as $$ select encode(crypto.hmac(convert_to(format('%s', value), 'UTF8'), key::bytea, 'sha256'), 'hex') where value is not null $$;
            """;

    private Secrets() {}

    /** Makes staging keep every row that is written to its tables from now on, however briefly. */
    public static void recordWrites(Db staging) {
        staging.execute("""
                create table public.written (text text);
                create function public.note() returns trigger language plpgsql security definer
                    as $$ begin insert into public.written values (new::text); return null; end $$;
                do $$
                declare
                    name regclass;
                begin
                    for name in select oid from pg_class where relnamespace = 'relay'::regnamespace and relkind = 'r' loop
                        execute format('insert into public.written select t::text from %s t', name);
                        execute format('create trigger note after insert or update on %s for each row execute function public.note()', name);
                    end loop;
                end $$;
                """);
    }

    /** Searches all that {@link #recordWrites} has kept. The other text must be there, which shows that the search works. */
    public static void assertNeverStaged(Db staging, String sent) {
        List<String> written = staging.column("select left(text, 3000) from public.written");
        assertThat(written).anyMatch(row -> row.contains(sent));
        assertThat(staging.column("select left(text, 300) from public.written where text like '%" + MARK + "%'"))
                .isEmpty();
    }
}
