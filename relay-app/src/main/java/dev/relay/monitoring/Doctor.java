package dev.relay.monitoring;

import dev.relay.config.Pipeline;
import dev.relay.event.EventShape;
import dev.relay.event.Layout;
import dev.relay.failure.Findings;
import dev.relay.postgres.Database;
import dev.relay.sink.Destination;
import dev.relay.source.Source;
import dev.relay.staging.EventSelect;
import dev.relay.staging.Migrations;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.util.List;

/** Checks one pipeline's configuration against the servers that it names. It changes none of their data. */
public record Doctor(Pipeline pipeline, Database staging, Destination.Factory destinations) implements Source.Fit {
    @Override
    public void check(EventShape shape, List<Layout> tables, Findings findings) {
        new EventSelect(staging, pipeline, shape).check(findings);
        pipeline.sinks()
                .forEach(sink ->
                        findings.check(() -> destinations.of(sink, shape).check(tables, findings)));
    }

    /** Whether each sink can be reached and written to. */
    public void checkSinks(Findings findings) {
        pipeline.sinks().forEach(sink -> findings.check(() -> destinations.check(sink)));
    }

    public Findings checkAll(Source source) {
        Findings findings = new Findings();
        if (source.check(findings)) {
            findings.check(() -> new Registry(staging)
                    .find(pipeline.name())
                    .ifPresentOrElse(
                            registration -> {
                                new Migrations(staging).requireCurrent();
                                findings.check(() -> registration.agreeingWith(pipeline));
                                checkWorkersRights(registration, findings);
                                source.state(registration).problems().forEach(findings::problem);
                            },
                            () -> findings.warning("it is not set up yet. Run relay setup.")));
        }
        checkSinks(findings);
        return findings;
    }

    private void checkWorkersRights(Registration registration, Findings findings) {
        staging.query(handle -> handle.select("""
                        select 'GRANT ' || string_agg(privilege, ', ') || ' ON ' || c.oid::regclass || ' TO ' || quote_ident(current_user)
                        from pg_class c, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) privilege
                        where (c.oid = ?::oid or c.relnamespace = 'relay'::regnamespace and c.relkind = 'r' and c.relname !~ '^(flyway|format)')
                          and not has_table_privilege(c.oid, privilege)
                        group by c.oid
                        """, registration.landmarks().queueOid())
                        .mapTo(String.class)
                        .list())
                .forEach(grant -> findings.problem("workers lack a right on " + staging + ". Run there: " + grant));
    }
}
