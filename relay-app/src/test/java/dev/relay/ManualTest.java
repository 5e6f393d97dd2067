package dev.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.cli.Main;
import dev.relay.cli.Sinks;
import dev.relay.sandbox.RelayProcess;
import dev.relay.testing.Page;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that whatever sends a reader to the manual leads to a page and a heading that exist. */
class ManualTest {
    private static final Path ROOT = RelayProcess.repository();
    private static final Pattern LINK = Pattern.compile("]\\((?!\\w+:)([^)\\s]+)\\)");
    private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)$|<a id=\"([^\"]+)\">");

    /** A page's path, with a heading either in quotes before it or as an anchor after it. */
    private static final Pattern MENTION =
            Pattern.compile("(?:\"([^\"\\\\\n]+)\\\\?\" in )?\\b(docs/[\\w-]+\\.md(?:#[\\w-]+)?)");

    @Test
    void everyRelativeLinkLeadsToAFileAndAHeading() throws IOException {
        List<Path> pages = new ArrayList<>(filesIn("docs", ".*\\.md"));
        pages.addAll(List.of(ROOT.resolve("README.md"), ROOT.resolve("CHANGELOG.md")));
        List<String> broken = new ArrayList<>();
        for (Path page : pages) {
            broken.addAll(brokenLinks(page));
        }
        assertThat(broken).isEmpty();
    }

    @Test
    void aMissingPageOrHeadingIsFound(@TempDir Path directory) throws IOException {
        Path page = Files.writeString(directory.resolve("a.md"), """
                # Staging's `_extra`, twice
                [good](#stagings-_extra-twice), [good](a.md), [elsewhere](https://example.com/b.md),
                [bad](b.md), [bad](a.md#comment)
                ```sh
                # comment
                ```
                """);
        assertThat(brokenLinks(page)).containsExactly("a.md: b.md", "a.md: a.md#comment");
    }

    @Test
    void everyPageThatAMessageOrAnExampleNamesExists() throws IOException {
        List<String> named = new ArrayList<>();
        for (String directory : List.of("relay-app/src", "migrations", "ops", "schema")) {
            for (Path file : filesIn(directory, ".*\\.(java|sql|yaml|json|js|html)")) {
                MENTION.matcher(Files.readString(file))
                        .results()
                        .map(found -> found.group(2) + (found.group(1) == null ? "" : "#" + anchor(found.group(1))))
                        .forEach(named::add);
            }
        }
        assertThat(named).contains("docs/security.md", "docs/scaling.md#several-staging-servers");
        for (String link : named) {
            assertThat(resolves(ROOT.resolve("README.md"), link)).as(link).isTrue();
        }
    }

    @Test
    void theIndexLinksToEveryPage() throws IOException {
        assertThat(links(ROOT.resolve("docs/README.md")).map(link -> link.replaceFirst("#.*", "")))
                .containsAll(filesIn("docs", "(?!README).*\\.md").stream()
                        .map(page -> page.getFileName().toString())
                        .toList());
    }

    @Test
    void everyCommandIsListed() {
        assertThat(Page.of("commands").text())
                .contains(Main.commandLine().getSubcommands().keySet().stream()
                        .map(name -> "`relay " + name)
                        .toList());
    }

    @Test
    void theReadmesExampleLoads(@TempDir Path directory) throws IOException {
        String example = Page.of("../README").blocks("yaml").get(0);
        Path file = Files.writeString(directory.resolve("relay.yaml"), example);
        Map<String, String> environment = Map.of("STAGING_PASSWORD", "a", "PRIMARY_PASSWORD", "b");
        assertThat(Sinks.configFile().read(file, environment).pipelines()).hasSize(1);
    }

    private static List<String> brokenLinks(Path page) throws IOException {
        List<String> broken = new ArrayList<>();
        for (String link : links(page).toList()) {
            if (!resolves(page, link)) {
                broken.add(page.getFileName() + ": " + link);
            }
        }
        return broken;
    }

    private static Stream<String> links(Path page) throws IOException {
        return matches(LINK, page).map(link -> link.group(1));
    }

    private static boolean resolves(Path from, String link) throws IOException {
        String[] parts = link.split("#", 2);
        Path target = parts[0].isEmpty() ? from : from.resolveSibling(parts[0]);
        return Files.exists(target)
                && (parts.length == 1
                        || matches(HEADING, target)
                                .map(heading -> heading.group(1) == null ? heading.group(2) : anchor(heading.group(1)))
                                .anyMatch(parts[1]::equals));
    }

    /** The anchor that GitHub gives a heading. */
    private static String anchor(String heading) {
        return heading.toLowerCase(Locale.ROOT)
                .replaceAll("[^\\p{L}\\p{N} _-]", "")
                .replace(' ', '-');
    }

    /** Leaves out code blocks, where a comment looks like a heading. */
    private static Stream<MatchResult> matches(Pattern pattern, Path page) throws IOException {
        return pattern.matcher(Files.readString(page).replaceAll("(?s)```.*?```", ""))
                .results();
    }

    private static List<Path> filesIn(String directory, String name) throws IOException {
        List<Path> files = new ArrayList<>();
        try (Stream<Path> entries = Files.list(ROOT.resolve(directory))) {
            for (Path entry : entries.toList()) {
                String entryName = entry.getFileName().toString();
                if (Files.isDirectory(entry) && !entryName.matches("target|node_modules")) {
                    files.addAll(filesIn(directory + "/" + entryName, name));
                } else if (entryName.matches(name)) {
                    files.add(entry);
                }
            }
        }
        return files;
    }
}
