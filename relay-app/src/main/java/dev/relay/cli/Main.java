package dev.relay.cli;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.relay.failure.Crash;
import dev.relay.failure.Failure;
import java.security.Security;
import java.util.Locale;
import java.util.logging.LogManager;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.RunLast;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code relay} command. */
@Command(
        name = "relay",
        description = "Gets changes out of a database.",
        footer = "%nExample: relay init --source postgresql://relay@primary/shop --table order_log",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        subcommands = {
            InitCommand.class,
            SetupCommand.class,
            RunCommand.class,
            StatusCommand.class,
            DoctorCommand.class,
            PeekCommand.class,
            PauseCommand.class,
            PauseCommand.Resume.class,
            DeadCommand.class,
            BackfillCommand.class,
            RecoverCommand.class,
            VerifyCommand.class,
            TeardownCommand.class,
            Oplog2SqlCommand.class,
            CompletionCommand.class
        })
public final class Main {
    private static final Pattern ASKS_FOR_JSON = Pattern.compile("(^| )--log-format[ =](?i:json)( |$)");

    enum LogFormat {
        TEXT,
        JSON
    }

    @Option(
            names = "--log-format",
            paramLabel = "text|json",
            scope = ScopeType.INHERIT,
            description = "Of standard error. Default: $RELAY_LOG_FORMAT, or text.")
    private LogFormat logFormat =
            "json".equalsIgnoreCase(System.getenv("RELAY_LOG_FORMAT")) ? LogFormat.JSON : LogFormat.TEXT;

    enum LogLevel {
        ERROR,
        WARN,
        INFO,
        DEBUG
    }

    @Option(
            names = "--log-level",
            paramLabel = "error|warn|info|debug",
            scope = ScopeType.INHERIT,
            defaultValue = "${env:RELAY_LOG_LEVEL}",
            description = "No level logs passwords or rows. Default: $RELAY_LOG_LEVEL, or info.")
    private @Nullable LogLevel logLevel;

    private Main() {}

    public static void main(String[] args) {
        Crash.install();
        // Some locales would format the numbers in SQL with their own digits.
        Locale.setDefault(Locale.ROOT);
        // pgjdbc logs through the JDK, past the set-up that silences libraries.
        LogManager.getLogManager().reset();
        // A name may move to a new primary, and the JDK would remember the old address for 30 seconds.
        Security.setProperty("networkaddress.cache.ttl", "1");
        Security.setProperty("networkaddress.cache.negative.ttl", "1");
        System.exit(commandLine().execute(args));
    }

    /** Exit codes: 0 done or healthy, 1 failed or unhealthy, 2 bad usage or configuration. */
    public static CommandLine commandLine() {
        Main main = new Main();
        return new CommandLine(main)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .setExecutionStrategy(main::execute)
                .setParameterExceptionHandler(main::reportUsage)
                .setExecutionExceptionHandler(Main::report);
    }

    private int execute(ParseResult parsed) {
        if (logLevel != null) {
            ((Logger) LoggerFactory.getLogger("dev.relay")).setLevel(Level.valueOf(logLevel.name()));
        }
        if (logFormat == LogFormat.JSON) {
            parsed.commandSpec().commandLine().setErr(JsonLog.install());
        }
        return new RunLast().execute(parsed);
    }

    private int reportUsage(ParameterException mistake, String[] arguments) {
        CommandLine command = mistake.getCommandLine();
        String message = String.valueOf(mistake.getMessage());
        for (String argument : arguments) {
            // The message quotes what it could not place, and an address may hold a password.
            if (argument.contains("://") || argument.contains("password=")) {
                message = message.replace(argument.replaceFirst("^--[\\w-]+=", ""), "(an address)");
            }
        }
        // Parsing may have stopped short of the option.
        if (logFormat == LogFormat.JSON
                || ASKS_FOR_JSON.matcher(String.join(" ", arguments)).find()) {
            JsonLog.install()
                    .println("relay: " + message + ". See: "
                            + command.getCommandSpec().qualifiedName() + " --help");
            return 2;
        }
        command.getErr().println("relay: " + message);
        if (!UnmatchedArgumentException.printSuggestions(mistake, command.getErr())) {
            command.usage(command.getErr());
        }
        return 2;
    }

    private static int report(Exception thrown, CommandLine command, ParseResult parsed) {
        Failure failure = Failure.of(thrown);
        command.getErr().println("relay: " + failure.text() + failure.stack());
        command.getErr().flush();
        return failure.kind() == Failure.Kind.USAGE ? 2 : 1;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"relay " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}
