package dev.relay.config;

import dev.relay.failure.Failure;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.reader.ReaderException;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Turns the configuration file into YAML nodes, and says what is wrong with it without quoting it. */
public final class YamlFile {
    private static final int MAX_BYTES = 1 << 20;

    /** The problems after which SnakeYAML quotes a word of the file. */
    private static final Pattern QUOTED_WORD =
            Pattern.compile("(?s)(undefined alias|undefined tag handle|tag is not allowed|hexadecimal numbers).*");

    private YamlFile() {}

    public static String text(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw Failure.usage(file + " is over the limit of " + Quantities.size(MAX_BYTES)
                        + ". Check that it is the configuration.");
            }
            StringWriter text = new StringWriter();
            new UnicodeReader(new ByteArrayInputStream(bytes)).transferTo(text);
            return text.toString();
        } catch (NoSuchFileException missing) {
            throw Failure.usage(
                    file
                            + " does not exist. Name the configuration with -c FILE or RELAY_CONFIG, or write one with relay init.");
        } catch (AccessDeniedException denied) {
            throw Failure.usage(file + " cannot be read by this user. Change its owner or its mode.");
        } catch (CharacterCodingException legacy) {
            throw Failure.usage(file + " is not UTF-8 text. Save it as UTF-8.");
        } catch (IOException unreadable) {
            throw Failure.usage(file + " cannot be read: " + unreadable.getMessage());
        }
    }

    /** SnakeYAML's node tree, unlike Jackson's, keeps line numbers and resolves anchors. */
    static Node compose(String file, String text) {
        LoaderOptions limits = new LoaderOptions();
        limits.setMaxAliasesForCollections(10_000);
        try {
            Node root = new Yaml(limits).compose(new StringReader(text));
            if (root == null) {
                throw Failure.usage(file + " is empty. It needs \"staging\" and \"pipelines\".");
            }
            return root;
        } catch (MarkedYAMLException invalid) {
            // The exception's full message quotes the line, password and all.
            throw Failure.usage(file + ", line " + (invalid.getProblemMark().getLine() + 1) + ": not valid YAML: "
                    + QUOTED_WORD.matcher(invalid.getProblem()).replaceFirst("$1")
                    + ". Indent with spaces, and put quotes round a value that starts with a symbol, holds"
                    + " \": \" or \" #\", or holds a comma or a brace inside { }.");
        } catch (ReaderException control) {
            throw Failure.usage(String.format(
                    "%s holds the control character U+%04X. Remove it, and save the file as UTF-8.",
                    file, control.getCodePoint()));
        } catch (YAMLException overLimit) {
            throw Failure.usage(file + " cannot be read: " + overLimit.getMessage() + ".");
        }
    }

    /** A sentence to add to an error, or "". Text copied from a web page fails in ways that nobody can see. */
    public static String invisibleSpace(String text) {
        int at = text.indexOf('\u00A0');
        return at < 0
                ? ""
                : " Line " + text.substring(0, at + 1).lines().count()
                        + " has a no-break space, which YAML does not take for a space.";
    }
}
