package dev.relay.encoding.avro;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** Avro's names have only ASCII letters, digits and underscores, and start with no digit. */
final class AvroNames {
    private static final Pattern ILLEGAL = Pattern.compile("\\W");
    private static final Pattern PUNCTUATION = Pattern.compile("[\\p{ASCII}&&\\W]");

    private AvroNames() {}

    static String ofRecord(String dotted) {
        return Arrays.stream(dotted.split("\\.", -1)).map(AvroNames::plain).collect(joining("."));
    }

    /** A legal name is always kept. One whose plain form is taken has all its other characters spelled out. */
    static List<String> ofFields(List<String> names) {
        List<String> plain = names.stream().map(AvroNames::plain).toList();
        Set<String> taken = new HashSet<>(names);
        List<String> legal = new ArrayList<>();
        for (int index = 0; index < names.size(); index++) {
            String name = plain.get(index);
            if (!name.equals(names.get(index))) {
                name = plain.indexOf(name) == plain.lastIndexOf(name) ? name : spelledOut(names.get(index));
                while (!taken.add(name)) {
                    name += "_";
                }
            }
            legal.add(name);
        }
        return legal;
    }

    /** Letters of other alphabets are always spelled out, or all such names of one length would be the same. */
    private static String plain(String name) {
        return spelledOut(PUNCTUATION.matcher(name).replaceAll("_"));
    }

    private static String spelledOut(String name) {
        String legal = ILLEGAL.matcher(name)
                .replaceAll(other -> other.group()
                        .chars()
                        .mapToObj(unit -> String.format(Locale.ROOT, "_u%04x", unit))
                        .collect(joining()));
        return legal.isEmpty() || Character.isDigit(legal.charAt(0)) ? "_" + legal : legal;
    }
}
