package dev.relay;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.relay.cli.Sinks;
import dev.relay.config.Definition;
import dev.relay.config.DocumentsSource;
import dev.relay.config.LogSource;
import dev.relay.config.MongoSource;
import dev.relay.config.PostgresSource;
import dev.relay.config.SourceConfig;
import dev.relay.config.TablesSource;
import dev.relay.event.ChangeFormat;
import dev.relay.event.JsonRow;
import dev.relay.event.LogFormat;
import dev.relay.event.StagedRow;
import dev.relay.staging.Registration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final String ROOT = "dev.relay.";

    private static final List<String> EVERY_SINK_MAY_USE =
            List.of("failure", "postgres", "config", "event", "encoding", "encoding.model", "sink");

    /** What each package may use. Only cli, which wires the others together, may use them all. */
    private static final Map<String, List<String>> MAY_USE = Map.ofEntries(
            entry("failure", List.of()),
            entry("postgres", List.of("failure")),
            entry("documents", List.of("failure")),
            entry("oplog", List.of("failure", "documents")),
            entry("config", List.of("failure", "postgres")),
            entry("mongo", List.of("failure", "config")),
            entry("httpclient", List.of("failure", "config")),
            entry(
                    "init",
                    List.of(
                            "failure",
                            "postgres",
                            "config",
                            "event",
                            "encoding.debezium",
                            "source.log",
                            "source.tables")),
            entry("event", List.of("failure", "postgres", "config")),
            entry(
                    "encoding",
                    List.of(
                            "failure",
                            "postgres",
                            "config",
                            "event",
                            "documents",
                            "encoding.model",
                            "encoding.typed",
                            "encoding.debezium")),
            entry("encoding.typed", List.of("postgres", "event", "encoding.model")),
            entry("encoding.avro", List.of("failure", "config", "httpclient", "encoding.model")),
            entry("encoding.model", List.of("postgres", "event")),
            entry("encoding.debezium", List.of("postgres", "config", "event", "encoding.model")),
            entry("encoding.bson", List.of("failure", "postgres", "config", "event")),
            entry("staging", List.of("failure", "postgres", "config", "event")),
            entry("enrich", List.of("failure", "postgres", "config", "event")),
            entry("sink", List.of("failure", "postgres", "config", "event", "staging")),
            entry("sink.kafka", List.of("encoding.debezium", "encoding.avro", "staging")),
            entry("sink.http", List.of("staging", "httpclient", "encoding.model")),
            entry("sink.file", List.of("staging", "documents", "encoding.bson")),
            entry("sink.mongodb", List.of("mongo", "encoding.bson")),
            entry("sink.search", List.of("staging", "httpclient", "encoding.bson")),
            entry("sink.sql", List.of("documents", "encoding.bson")),
            entry("source", List.of("failure", "postgres", "config", "event", "staging", "enrich")),
            entry("source.slot", List.of("failure", "postgres", "config", "event", "staging", "source")),
            entry(
                    "source.log",
                    List.of("failure", "postgres", "config", "event", "staging", "enrich", "source", "source.slot")),
            entry("source.mirror", List.of("failure", "postgres", "config", "event", "staging", "enrich", "source")),
            entry(
                    "source.tables",
                    List.of(
                            "failure",
                            "postgres",
                            "config",
                            "event",
                            "staging",
                            "enrich",
                            "source",
                            "source.slot",
                            "source.mirror")),
            entry(
                    "source.tree",
                    List.of(
                            "failure",
                            "postgres",
                            "config",
                            "event",
                            "encoding.model",
                            "staging",
                            "enrich",
                            "source",
                            "source.slot",
                            "source.mirror",
                            "source.tables")),
            entry("http", List.of("failure", "postgres", "config", "delivery", "monitoring")),
            entry(
                    "source.mongodb",
                    List.of("failure", "postgres", "config", "event", "staging", "mongo", "source", "source.mirror")),
            entry("delivery", List.of("failure", "postgres", "config", "event", "staging", "enrich", "sink", "source")),
            entry(
                    "monitoring",
                    List.of("failure", "postgres", "config", "event", "staging", "sink", "source", "source.mirror")));

    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .withImportOption(location -> !location.contains("/dev/relay/sandbox/"))
            .importPackages("dev.relay");

    @Test
    void eachPackageUsesOnlyThoseListedForIt() {
        assertThat(PRODUCT.stream()
                        .filter(type -> !part(type).equals("cli"))
                        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                        .filter(use -> !isAllowed(use.getOriginClass(), use.getTargetClass())))
                .isEmpty();
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.relay.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void noSinkEncoderOrDeliveryClassKnowsASourceOrHowItsQueueHoldsEvents() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.relay.sink..", "dev.relay.encoding..", "dev.relay.delivery..")
                .should()
                .dependOnClassesThat(JavaClass.Predicates.belongToAnyOf(
                        LogSource.class,
                        TablesSource.class,
                        DocumentsSource.class,
                        MongoSource.class,
                        PostgresSource.class,
                        LogFormat.class,
                        ChangeFormat.class,
                        StagedRow.class,
                        JsonRow.class))
                .orShould()
                .callMethod(Definition.class, "sourceType")
                .orShould()
                .callMethod(SourceConfig.class, "type")
                .orShould()
                .callMethod(Registration.class, "isLog")
                .check(PRODUCT);
    }

    @Test
    void encodersTalkToNoServer() {
        noClasses()
                .that()
                .resideInAPackage("dev.relay.encoding..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.sql..", "org.jdbi..", "com.mongodb..", "java.nio.file..")
                .check(PRODUCT);
    }

    @Test
    void noTwoClassesShareAName() {
        assertThat(PRODUCT.stream()
                        .filter(JavaClass::isTopLevelClass)
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !name.equals("package-info")))
                .doesNotHaveDuplicates();
    }

    @Test
    void onlyTheKafkaSinkKnowsKafka() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.relay.sink.kafka")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.apache.kafka..")
                .check(PRODUCT);
    }

    @Test
    void aSinkIsWiredInByItsConfigClassAloneAndInOnePlace() {
        assertThat(PRODUCT.stream()
                        .filter(type -> !part(type).startsWith("sink."))
                        .flatMap(type -> type.getAccessesFromSelf().stream())
                        .filter(use -> use.getTargetOwner().getPackageName().startsWith(ROOT + "sink.")))
                .isEmpty();
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.relay.sink.*")
                .and()
                .doNotBelongToAnyOf(Sinks.class)
                .should()
                .dependOnClassesThat()
                .resideInAPackage("dev.relay.sink.*")
                .check(PRODUCT);
    }

    private static boolean isAllowed(JavaClass user, JavaClass used) {
        return !used.getPackageName().startsWith(ROOT)
                || part(user).equals(part(used))
                || (part(user).startsWith("sink.") && EVERY_SINK_MAY_USE.contains(part(used)))
                || MAY_USE.getOrDefault(part(user), List.of()).contains(part(used));
    }

    private static String part(JavaClass type) {
        return type.getPackageName().substring(ROOT.length());
    }
}
