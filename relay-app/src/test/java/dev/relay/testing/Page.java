package dev.relay.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.sandbox.RelayProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;

/** A page of the manual, or its end, so that tests run what readers copy. */
public record Page(String text) {
    public static Page of(String name) {
        try {
            return new Page(Files.readString(RelayProcess.repository().resolve("docs/" + name + ".md")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Page from(String heading) {
        assertThat(text).contains("# " + heading + "\n");
        return new Page(text.substring(text.indexOf("# " + heading + "\n")));
    }

    /** The first code block under a heading. */
    public String recipe(String heading) {
        return from(heading).blocks("\\w+").get(0);
    }

    /** The code blocks in a language, or in any that matches the pattern. */
    public List<String> blocks(String language) {
        return Pattern.compile("(?s)```" + language + "\n(.*?)```")
                .matcher(text)
                .results()
                .map(block -> block.group(1))
                .toList();
    }
}
