package dev.relay.oplog;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.relay.failure.Failure;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Rewrites the JavaScript that the old shell and mongosh print as Extended JSON, line for line. What it does not know
 * passes through, for the JSON parser to refuse.
 */
final class ShellSyntax {
    static final String REMEDY = "Export the oplog with mongodump or mongoexport instead";

    private static final Pattern WORD = Pattern.compile("(?:new\\s++)?([\\p{L}\\p{M}\\d_$.+-]++)\\s*+([:(]?)");
    private static final Pattern REGEX_FLAGS = Pattern.compile("[a-z]*+");
    private static final Pattern CONTINUATION = Pattern.compile("\\s*+\\+\\s*+(?=['\"`])");
    private static final Pattern SHORTENED = Pattern.compile("\\[(Object|Array)]|\\.\\.\\. \\d++ more");

    private final String text;
    private int position;

    private ShellSyntax(String text) {
        this.text = text;
    }

    static String toJson(String text) {
        return new ShellSyntax(text).until("");
    }

    /** Rewrites up to one of the given characters, outside any brackets, or to the end. */
    private String until(String stops) {
        StringBuilder json = new StringBuilder();
        int depth = 0;
        while (position < text.length() && (depth > 0 || stops.indexOf(text.charAt(position)) < 0)) {
            char c = text.charAt(position);
            if ((c == '[' || c == '.') && at(SHORTENED).lookingAt()) {
                throw Failure.needsPerson("the shell left part of this entry out when it printed it. " + REMEDY);
            } else if (c == '"' || c == '\'' || c == '`') {
                json.append(string());
            } else if (c == '/') {
                json.append(commentOrRegex());
            } else if (c > ' ' && "{}[],:".indexOf(c) < 0) {
                json.append(word());
            } else {
                depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
                json.append(text.charAt(position++));
            }
        }
        return json.toString();
    }

    private String word() {
        Matcher word = at(WORD);
        if (!word.lookingAt()) {
            return String.valueOf(text.charAt(position++));
        }
        String name = word.group(1);
        if (word.group(2).equals("(")) {
            position = word.end();
            return ShellTypes.toJson(name, arguments());
        }
        position = word.end(1);
        return word.group(2).equals(":") ? quote(name) : ShellTypes.constant(name);
    }

    private List<String> arguments() {
        List<String> arguments = new ArrayList<>();
        do {
            String argument = until(",)").strip();
            if (!argument.isEmpty()) {
                arguments.add(argument);
            }
        } while (position < text.length() && text.charAt(position++) == ',');
        return arguments;
    }

    /** mongosh prints a string that has line breaks as several, joined by plus signs. */
    private String string() {
        int start = position;
        StringBuilder value = new StringBuilder();
        while (true) {
            char quote = take();
            for (char c = take(); c != quote; c = take()) {
                value.append(c == '\\' ? escaped() : c);
            }
            Matcher more = at(CONTINUATION);
            if (!more.lookingAt()) {
                return quote(value.toString()) + lineBreaksSince(start);
            }
            position = more.end();
        }
    }

    private char escaped() {
        char c = take();
        int known = "btnvfr0'\"`\\/".indexOf(c);
        if (known >= 0) {
            return "\b\t\n\013\f\r\0'\"`\\/".charAt(known);
        }
        int end = position + (c == 'x' ? 2 : 4);
        if ((c != 'x' && c != 'u')
                || end > text.length()
                || !text.substring(position, end).chars().allMatch(HexFormat::isHexDigit)) {
            throw Failure.needsPerson("malformed JSON: a string has a backslash that escapes nothing");
        }
        int code = HexFormat.fromHexDigits(text, position, end);
        position = end;
        return (char) code;
    }

    private String commentOrRegex() {
        int start = position++;
        if (text.startsWith("//", start) || text.startsWith("/*", start)) {
            String close = text.startsWith("//", start) ? "\n" : "*/";
            int end = text.indexOf(close, start + 2);
            position = end < 0 ? text.length() : end + close.length();
            return " " + lineBreaksSince(start);
        }
        StringBuilder pattern = new StringBuilder();
        boolean inClass = false;
        for (char c = take(); c != '/' || inClass; c = take()) {
            inClass = c == '[' || (inClass && c != ']');
            pattern.append(c);
            if (c == '\\') {
                pattern.append(take());
            }
        }
        Matcher flags = at(REGEX_FLAGS);
        String options = flags.lookingAt() ? flags.group() : "";
        position += options.length();
        return ShellTypes.toJson("RegExp", List.of(quote(pattern.toString()), quote(options)));
    }

    private char take() {
        if (position == text.length()) {
            throw Failure.needsPerson("malformed JSON: a quote is not closed");
        }
        return text.charAt(position++);
    }

    private Matcher at(Pattern pattern) {
        return pattern.matcher(text).region(position, text.length());
    }

    private String lineBreaksSince(int start) {
        return "\n".repeat((int)
                text.substring(start, position).chars().filter(c -> c == '\n').count());
    }

    /** Surrogates are escaped, since half of a pair would not survive as UTF-8. */
    private static String quote(String value) {
        StringBuilder json = new StringBuilder("\"");
        for (char c : JsonStringEncoder.getInstance().quoteAsString(value)) {
            if (Character.isSurrogate(c)) {
                json.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                json.append(c);
            }
        }
        return json.append('"').toString();
    }
}
