package dev.relay.init;

import java.util.regex.Pattern;

/** Guesses from a column's name that a proposal should not publish it. The proposal names it, for the user to add. */
final class SensitiveColumns {
    private static final Pattern SECRET = Pattern.compile(
            "(?i)passw|passphrase|secret|token|credential|(api|private|access)_?key|card_?n|(^|_)(pwd?|pass|pin|otp|salt|hash|ssn|cvv|cvc|iban)($|_)");

    /** What is called {@code address_id} only refers to an address. */
    private static final Pattern PERSONAL = Pattern.compile("""
            (tax|national|vat|passport)_?(id|n[ou]) | social_?sec
            | ^(?!.*_id$).*(
                e_?mail | phone | birth | passport | address | street | post(al)?_?code | salary | nationality | religion | ethnic
                | (first|last|middle|full|given|family|maiden|sur|user|nick|contact|customer)_?name
                | (^|_)(dob|born|tel|mobile|fax|addr|zip(code)?|ip|gender|sex|lat(itude)?|lon(gitude)?|lng)\\d*($|_))
            """, Pattern.COMMENTS | Pattern.CASE_INSENSITIVE);

    private static final Pattern PEOPLE =
            Pattern.compile("(?i)(.*_)?(people|staff|(user|customer|client|person|employee|patient|member|contact)s?)");

    private SensitiveColumns() {}

    static boolean looksSecret(String column) {
        return SECRET.matcher(words(column)).find();
    }

    static boolean looksPersonal(String table, String column) {
        return PERSONAL.matcher(words(column)).find()
                || (column.equalsIgnoreCase("name")
                        && PEOPLE.matcher(words(table)).matches());
    }

    /** {@code homeZip} and {@code home zip} as {@code home_zip}, but for case. */
    private static String words(String name) {
        return name.replaceAll("(?<=[a-z])(?=[A-Z])|[ -]", "_");
    }
}
