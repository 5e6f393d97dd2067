package dev.relay.config;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a component of a {@link Section} a key of relay.yaml. Reading, the refusal of unknown keys, the recorded
 * {@link Definition} and the JSON Schema all follow from it. A key that several records share is declared on the
 * accessor in their interface.
 *
 * <p>The component's type says how the value is read: see {@link SectionReader}. The key is required unless it has a
 * default, is {@link #optional} or is {@code @Nullable}. A {@code @Nullable} component is null whenever the file leaves
 * the key out. What a key means is written in docs/configuration.md, from which the schema takes its descriptions.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface ConfigKey {

    /** The key, if it is not the component's name in snake case. */
    String name() default "";

    /** The values that a String may have. A key with one choice, such as {@code type}, tells its record from others. */
    String[] choices() default {};

    /** The default, as the file would write it. */
    String orElse() default "";

    /** The key whose value is the default. It is declared earlier, in this section or an enclosing one. */
    String orElseKey() default "";

    /** Whether a list or a map may be left out, and is then empty. */
    boolean optional() default false;

    /** Whether a list that is given must have an item. */
    boolean notEmpty() default false;

    /** A static method beside the key that reads the value, or each item, from a String or a {@link Setting}. */
    String parser() default "";

    Recorded recorded() default Recorded.UNLESS_DEFAULT;

    /** When a value is part of the definition. */
    enum Recorded {
        /** Leaving defaults out means that a new setting does not make existing pipelines look changed. */
        UNLESS_DEFAULT,
        /** For the defaults that released definitions already hold. */
        ALWAYS,
        /** For secrets, addresses, and whatever else may differ between processes. */
        NEVER
    }
}
