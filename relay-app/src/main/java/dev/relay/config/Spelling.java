package dev.relay.config;

import static java.util.stream.Collectors.joining;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;

/** Suggests the name that a user most likely meant. */
public final class Spelling {
    private static final int LONGEST = 100;
    private static final int MOST_LISTED = 8;

    private Spelling() {}

    /** A sentence that offers the nearest of the known names, or all of them if they are few and none is near. */
    public static String hint(String given, Collection<String> known) {
        String typed = given.substring(0, Math.min(given.length(), LONGEST)).toLowerCase(Locale.ROOT);
        return known.stream()
                .min(Comparator.comparingInt(name -> distance(typed, name.toLowerCase(Locale.ROOT))))
                .map(nearest -> known.size() > MOST_LISTED || resembles(typed, nearest.toLowerCase(Locale.ROOT))
                        ? "Did you mean \"" + nearest + "\"?"
                        : known.stream().sorted().collect(joining("\", \"", "Choose from \"", "\".")))
                .orElse("There are none.");
    }

    private static boolean resembles(String typed, String name) {
        int edits = distance(typed, name);
        return edits <= 1 || name.contains(typed) || edits * 3 <= Math.max(typed.length(), name.length()) * 2;
    }

    /** Whether the name is the known one, but for its case and at most one edit. */
    public static boolean isSlipFor(String given, String known) {
        return given.length() <= LONGEST && distance(given.toLowerCase(Locale.ROOT), known) <= 1;
    }

    /** Edits between two words, where swapping neighbours is one edit. */
    private static int distance(String a, String b) {
        int[][] edits = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    edits[i][j] = i + j;
                    continue;
                }
                int replaced = edits[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                edits[i][j] = Math.min(replaced, 1 + Math.min(edits[i - 1][j], edits[i][j - 1]));
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
                }
            }
        }
        return edits[a.length()][b.length()];
    }
}
