package dev.relay.cli;

import dev.relay.config.Config;
import dev.relay.config.Pipeline;
import dev.relay.config.Quantities;
import dev.relay.failure.Findings;
import picocli.CommandLine.Command;

@Command(
        name = "doctor",
        description = "Checks every connection, privilege, setting and query, and lists all that is wrong.",
        footer = "%nExample: relay doctor -c relay.yaml")
final class DoctorCommand extends ConfiguredCommand {
    @Override
    boolean run(Config config, Servers servers) {
        boolean sound = true;
        for (Pipeline pipeline : config.pipelines()) {
            Findings findings = servers.doctor(pipeline).checkAll(servers.source(pipeline));
            int problems = findings.problems().size();
            print(pipeline.name() + ": " + (problems == 0 ? "ok" : Quantities.counted(problems, "problem")));
            findings.problems().forEach(problem -> print("  problem: " + problem));
            findings.warnings().forEach(warning -> print("  warning: " + warning));
            sound &= problems == 0;
        }
        return sound;
    }
}
