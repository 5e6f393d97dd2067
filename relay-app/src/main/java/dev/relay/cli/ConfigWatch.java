package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Definition;
import dev.relay.config.Pipeline;
import dev.relay.config.SinkConfig;
import dev.relay.config.YamlFile;
import dev.relay.failure.Failure;
import dev.relay.failure.Interval;
import dev.relay.failure.Waits;
import dev.relay.sink.Connector;
import dev.relay.staging.Registration;
import dev.relay.staging.Registry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a running process in step with its file. A pipeline that has changed is replaced once setup has recorded the
 * change, and the others are left alone. The file's text is compared, since a ConfigMap changes by a swap of links.
 */
final class ConfigWatch {
    private static final Logger LOG = LoggerFactory.getLogger(ConfigWatch.class);
    private static final Duration PERIOD = Duration.ofMillis(250);

    private final Path file;
    private final List<String> names;
    private final WorkerPool pool;
    private final BiConsumer<Config, Stagings> onChange;
    private final Set<String> logged = new HashSet<>();

    /** A login that is refused is not tried at every look. */
    private final Interval loginTrial = new Interval(Duration.ofSeconds(1));

    private Stagings stagings;
    private String seen = "";
    private @Nullable String parsed;
    private @Nullable Config waiting;
    private boolean broken;

    /** With no names it takes every pipeline. {@code onChange} gets the configuration that the process now runs. */
    ConfigWatch(
            Path file, List<String> names, Stagings stagings, WorkerPool pool, BiConsumer<Config, Stagings> onChange) {
        this.file = file;
        this.names = names;
        this.stagings = stagings;
        this.pool = pool;
        this.onChange = onChange;
    }

    /** Never returns. After each look, {@code onLook} hears whether the process runs the file as it now is. */
    void watch(Consumer<Boolean> onLook) {
        while (true) {
            Waits.sleep(PERIOD);
            try {
                read();
            } catch (RuntimeException thrown) {
                broken = true;
                warnOnce("the changed file is not taken up, and nothing has changed", thrown);
            }
            if (waiting != null && takeUp(waiting)) {
                waiting = null;
            }
            onLook.accept(!broken && waiting == null);
        }
    }

    private void read() {
        String before = seen;
        try {
            seen = YamlFile.text(file);
        } catch (Failure unreadable) {
            // When the file is back it counts as changed, even if its text is the same.
            parsed = null;
            throw unreadable;
        }
        // Only text that is the same at two looks counts. A file that is half written may lack whole pipelines.
        if (seen.equals(before) && !seen.equals(parsed)) {
            parsed = seen;
            waiting = null;
            logged.clear();
            waiting = Sinks.configFile().parse(file.toString(), seen, System.getenv());
            if (broken) {
                broken = false;
                LOG.info("{} is valid again", file);
            }
        }
    }

    /** Returns false while some pipeline has yet to be replaced. */
    private boolean takeUp(Config config) {
        stagings = stagings.with(config);
        boolean triesLogins = loginTrial.due();
        boolean changed = false;
        boolean complete = true;
        for (Pipeline running : pool.pipelines()) {
            if (config.find(running.name()).isEmpty()) {
                LOG.info("{}: stopping, since it has left the file", running.name());
                pool.stop(running.name());
                changed = true;
            }
        }
        List<Pipeline> inForce = new ArrayList<>();
        for (Pipeline pipeline : config.pipelines()) {
            if ((names.isEmpty() || names.contains(pipeline.name())) && !pool.runs(pipeline, stagings)) {
                if (isReady(pipeline, triesLogins)) {
                    LOG.info("{}: taking up the changed file", pipeline.name());
                    pool.start(pipeline, stagings);
                    changed = true;
                } else {
                    complete = false;
                }
            }
            inForce.add(pool.find(pipeline.name()).orElse(pipeline));
        }
        if (changed || complete) {
            Config running = config.with(inForce);
            onChange.accept(running, stagings.with(running));
        }
        return complete;
    }

    private boolean isReady(Pipeline pipeline, boolean triesLogins) {
        Pipeline running = pool.find(pipeline.name()).orElse(null);
        boolean stillWorks =
                running != null && Definition.of(running).changesTo(pipeline).isEmpty();
        if (stillWorks && !triesLogins) {
            return false;
        }
        try {
            Servers servers = stagings.of(pipeline);
            Optional<Registration> recorded = new Registry(servers.stagingForStatus()).findAgreeing(pipeline);
            if (recorded.isEmpty()) {
                warnOnce(pipeline.name() + ": its change in the file waits for relay setup");
                return false;
            }
            if (running != null && stillWorks) {
                tryNewAddresses(running, pipeline, recorded.get(), servers);
            }
            return true;
        } catch (RuntimeException failed) {
            warnOnce(pipeline.name() + ": its change in the file waits until it works", failed);
            return false;
        }
    }

    /** Only addresses and passwords have changed, so workers that work are not given up for a mistyped one. */
    private static void tryNewAddresses(Pipeline running, Pipeline changed, Registration recorded, Servers servers) {
        if (!changed.source().equals(running.source())
                && !recorded.isOn(servers.sourceForWorkers(changed).server().identity())) {
            throw Failure.needsPerson(
                    "the source's url leads to another database than the one that was set up. Correct it"
                            + " or, if the database has been replaced, run: relay recover " + changed.name());
        }
        for (SinkConfig sink : changed.sinks()) {
            if (!running.sinks().contains(sink)) {
                Connector.of(sink).check();
            }
        }
    }

    private void warnOnce(String consequence, RuntimeException cause) {
        Failure failure = Failure.of(cause);
        warnOnce(consequence + ": " + failure.text() + failure.stack());
    }

    private void warnOnce(String message) {
        if (logged.add(message)) {
            LOG.warn("{}", message);
        }
    }
}
