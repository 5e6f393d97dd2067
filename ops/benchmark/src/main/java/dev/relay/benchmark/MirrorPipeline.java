package dev.relay.benchmark;

import dev.relay.sandbox.ChildProcess;
import dev.relay.sandbox.RelayProcess;
import dev.relay.sandbox.Scratch;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The packaged Relay with pipelines of any kind, and a staging database of its own. */
final class MirrorPipeline implements Publisher {
    private static final Duration OFTEN = Duration.ofMillis(20);

    final Database staging;

    private final Scratch directory = Scratch.create("pipeline");
    private final String configuration = directory.path().resolve("relay.yaml").toString();

    /** The source and the sink are YAML mappings. */
    MirrorPipeline(Servers servers, String source, String sink) {
        this(servers, List.of(source), sink);
    }

    MirrorPipeline(Servers servers, List<String> sources, String sink) {
        staging = new Database(servers.staging());
        configure(sources, sink);
    }

    /** Writes a pipeline for each source: m, m1, m2 and so on. */
    void configure(List<String> sources, String sink) {
        StringBuilder yaml = new StringBuilder("staging: \"" + staging.url() + "\"\npipelines:\n");
        for (int index = 0; index < sources.size(); index++) {
            yaml.append(
                    "  m%s: {source: %s, sinks: [%s]}%n".formatted(index == 0 ? "" : index, sources.get(index), sink));
        }
        directory.write("relay.yaml", yaml.toString());
    }

    ChildProcess start(String... command) {
        return RelayProcess.start(Stream.concat(Stream.of(command), Stream.of("-c", configuration))
                .toArray(String[]::new));
    }

    void run(String... command) {
        await(start(command));
    }

    /** For a setup that is not timed, which is done sooner without the optimising compiler. */
    void setUpQuickly() {
        await(RelayProcess.start(Map.of("JAVA_OPTS", "-XX:TieredStopAtLevel=1"), "setup", "-c", configuration));
    }

    static void await(ChildProcess command) {
        if (command.awaitExit(Duration.ofMinutes(10)) != 0) {
            throw new IllegalStateException(command.stdout() + command.log());
        }
    }

    @Override
    public ChildProcess start() {
        return start("run");
    }

    /** Delivers what is staged. The clock runs from a worker's taking the lanes until the queue is empty. */
    Drain drain(Rig rig, String queue) {
        int events = Integer.parseInt(staging.value("select count(*) from " + queue));
        String last = staging.value("select max(relay_seq) from " + queue);
        rig.servers.checkpoint();
        ChildProcess process = start();
        staging.await("exists (select from relay.lanes where owner is not null)", OFTEN);
        Instant began = Instant.now();
        staging.await("not exists (select from " + queue + " where relay_seq = " + last + ")", OFTEN);
        Duration elapsed = Duration.between(began, Instant.now());
        rig.stop(process);
        return new Drain(events, elapsed, null);
    }

    @Override
    public void close() {
        run("teardown", "m", "--force");
        discard();
    }

    /** Quicker than a teardown of each pipeline, but leaves the slots to go with the source's database. */
    void discard() {
        staging.execute("""
                do $$ declare name text; begin
                  for name in select subname from pg_subscription s join pg_database d on d.oid = subdbid
                              where datname = current_database() loop
                    execute format('alter subscription %1$I disable; alter subscription %1$I set (slot_name = none)', name);
                    execute format('drop subscription %I', name);
                  end loop;
                end $$""");
        staging.close();
        directory.close();
    }
}
