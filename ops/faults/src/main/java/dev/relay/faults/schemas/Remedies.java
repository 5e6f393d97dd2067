package dev.relay.faults.schemas;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Does what one of Relay's messages tells its reader to do. */
final class Remedies {
    private static final String NAME = "(?:\"(?:[^\"]|\"\")+\"|[\\w$]+)";
    private static final String TABLE = NAME + "(?:\\." + NAME + ")?";

    private static final Pattern SQL = Pattern.compile("ALTER ROLE " + NAME + " BYPASSRLS"
            + "|ALTER TABLE " + TABLE + " REPLICA IDENTITY (?:FULL|DEFAULT)"
            + "|GRANT (?:USAGE ON SCHEMA|SELECT ON) " + TABLE + " TO " + NAME);

    private static final Pattern OWN_IDENTITY =
            Pattern.compile("(" + TABLE + ") is left out: .*primary key (?:that is not DEFERRABLE, )?as its identity");

    private static final Pattern COMMAND = Pattern.compile(
            "relay (setup|recover [\\w.-]*\\w|verify [\\w.-]+ --repair|dead (?:retry|discard) [\\w.-]+ --all|backfill [\\w.-]*\\w)");

    private static final Pattern CONDITION = Pattern.compile("relay backfill .*--where \"([^\"]*)\"");

    /** Statements for the primary, or else a command's arguments. */
    record Remedy(List<String> sql, List<String> command) {}

    private final Site site;
    private final Relay relay;
    private final Function<Case, Oracle> oracles;
    private final Findings findings;

    Remedies(Site site, Relay relay, Function<Case, Oracle> oracles, Findings findings) {
        this.site = site;
        this.relay = relay;
        this.oracles = oracles;
        this.findings = findings;
    }

    static Optional<Remedy> in(String message) {
        List<String> sql = new ArrayList<>(
                SQL.matcher(message).results().map(MatchResult::group).toList());
        OWN_IDENTITY.matcher(message).results().forEach(table -> sql.add("""
                do $do$ declare part regclass; key record; begin
                    for key in select conname, pg_get_constraintdef(oid) as definition from pg_constraint
                               where conrelid = %1$s::regclass and contype = 'p' and condeferrable loop
                        execute format('alter table %%s drop constraint %%I, add constraint %%2$I %%3$s',
                                       %1$s::regclass, key.conname, split_part(key.definition, ' DEFERRABLE', 1));
                    end loop;
                for part in select %1$s::regclass union select relid from pg_partition_tree(%1$s) loop
                    execute format('alter table %%s replica identity default', part);
                end loop; end $do$
                """.formatted(Names.literal(table.group(1)))));
        if (!sql.isEmpty()) {
            return Optional.of(new Remedy(sql, List.of()));
        }
        return COMMAND.matcher(message).results().findFirst().map(command -> {
            List<String> arguments = new ArrayList<>(List.of(command.group(1).split(" ")));
            CONDITION
                    .matcher(message)
                    .results()
                    .limit(1)
                    .filter(where -> arguments.get(0).equals("backfill"))
                    .forEach(where -> arguments.addAll(List.of("--where", where.group(1))));
            return new Remedy(List.of(), arguments);
        });
    }

    /** Returns why it failed, if it did. A setup is kept to the given pipelines, so that it mends no other unseen. */
    Optional<String> apply(Remedy remedy, List<Pipeline> pipelines) {
        findings.count(Set.of(remedy.sql.isEmpty() ? Feature.REMEDY_COMMAND : Feature.REMEDY_SQL));
        return remedy.sql.isEmpty() ? run(remedy.command, pipelines) : execute(remedy.sql);
    }

    private Optional<String> execute(List<String> statements) {
        try (Sql twin = site.connect(site.twin(), "")) {
            for (String statement : statements) {
                site.primary.execute(statement);
                twin.execute(statement);
            }
            return Optional.empty();
        } catch (SQLException error) {
            return Optional.of(statements + " failed: " + error.getMessage());
        }
    }

    private Optional<String> run(List<String> command, List<Pipeline> pipelines) {
        List<String> arguments = new ArrayList<>(command);
        if (command.get(0).equals("setup")) {
            pipelines.forEach(pipeline -> arguments.addAll(List.of("--pipeline", pipeline.name())));
        } else if (command.contains("discard")) {
            List<String> keys = site.staging.column(
                    "select key from relay.dead_letters where pipeline = " + Names.literal(command.get(2)));
            pipelines.forEach(pipeline ->
                    pipeline.cases().forEach(one -> oracles.apply(one).unknowable(keys)));
        } else if (command.get(0).equals("backfill")) {
            pipelines.forEach(pipeline ->
                    pipeline.cases().forEach(one -> oracles.apply(one).backfilling(true)));
        }
        Relay.Result result = runMending(arguments);
        // A repair exits 1 because rows differed.
        if (result.exitCode() != 0 && !result.output().contains("repairs are queued")) {
            return Optional.of("relay " + String.join(" ", arguments) + " failed: " + result.output());
        }
        return in(result.output())
                .filter(next -> command.get(0).equals("recover") && next.command.contains("backfill"))
                .flatMap(next -> run(next.command, pipelines));
    }

    /** Runs a command, and once more if it fails with SQL that mends the cause, or asks to be run again. */
    Relay.Result runMending(List<String> arguments) {
        return mend(arguments, relay.run(arguments));
    }

    Relay.Result mend(List<String> arguments, Relay.Result result) {
        boolean again = result.exitCode() != 0
                && (result.output().contains("is locked")
                        || in(result.error())
                                .filter(remedy -> !remedy.sql.isEmpty())
                                .filter(remedy -> apply(remedy, List.of()).isEmpty())
                                .isPresent());
        return again ? relay.run(arguments) : result;
    }
}
