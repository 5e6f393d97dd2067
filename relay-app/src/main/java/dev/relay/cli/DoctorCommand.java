package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.config.Quantities;
import dev.relay.failure.BestEffort;
import dev.relay.failure.Findings;
import dev.relay.source.Source;
import picocli.CommandLine.Command;

@Command(
        name = "doctor",
        description = "Checks every connection, privilege, setting and query, and lists all that is wrong.",
        footer = "%nExample: relay doctor -c relay.yaml")
final class DoctorCommand extends ConfiguredCommand {
    @Override
    boolean run(Config config, Stagings stagings) {
        boolean sound = true;
        for (Pipeline pipeline : config.pipelines()) {
            Servers servers = stagings.of(pipeline);
            Source source = servers.source(pipeline);
            sound &= show(pipeline.name(), servers.doctor(pipeline).checkAll(source));
            // A server that cannot be asked is among the problems already.
            BestEffort.run(() -> source.server().failoverAdvice().forEach(sentence -> print("  " + sentence)));
        }
        Findings fleet = stagings.connectionBudget().check();
        if (!fleet.problems().isEmpty() || !fleet.warnings().isEmpty()) {
            sound &= show("all pipelines", fleet);
        }
        return sound;
    }

    /** Returns whether there was no problem. */
    private boolean show(String subject, Findings findings) {
        int problems = findings.problems().size();
        print(subject + ": " + (problems == 0 ? "ok" : Quantities.counted(problems, "problem")));
        findings.problems().forEach(problem -> print("  problem: " + problem));
        findings.warnings().forEach(warning -> print("  warning: " + warning));
        return problems == 0;
    }
}
