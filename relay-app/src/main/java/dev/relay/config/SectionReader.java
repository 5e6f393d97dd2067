package dev.relay.config;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@link Section}s as their {@link ConfigKey}s declare. A value is a choice, an enum, another section, one of the
 * {@link #BASIC} types, a type with a static method {@code parse}, or a list or map of those.
 *
 * @param variants the records that a key may hold if its type is an interface: every source and every sink
 */
record SectionReader(List<Class<?>> variants) {
    /** An int is a count, and a long is a size in bytes. */
    private static final Map<Class<?>, Function<Setting, Object>> BASIC = Map.of(
            String.class, Setting::text,
            boolean.class, Setting::bool,
            int.class, setting -> setting.as(Quantities::count),
            Integer.class, setting -> setting.as(Quantities::count),
            long.class, setting -> setting.as(Quantities::bytes),
            Duration.class, setting -> setting.as(Quantities::duration));

    static @Nullable Object defaultOf(DeclaredKey key) {
        String text = key.spec().orElse();
        return text.isEmpty() ? null : new SectionReader(List.of()).value(key, Setting.of(text), Map.of());
    }

    /** The map has the values of the enclosing sections' keys, for {@link ConfigKey#orElseKey}. */
    Section read(Class<?> type, Setting section, Map<String, @Nullable Object> enclosing) {
        Class<?> record = type.isInterface() ? variant(type, section) : type;
        List<DeclaredKey> keys = DeclaredKey.of(record);
        refuseKeysOfOtherVariants(type, record, section);
        section.allow(names(record));
        List<@Nullable Object> components =
                new ArrayList<>(DeclaredKey.isNamed(record) ? List.of(section.key()) : List.of());
        Map<String, @Nullable Object> known = new HashMap<>(enclosing);
        for (DeclaredKey key : keys) {
            Optional<Setting> given = section.optional(key.name());
            Object value = given.isPresent() ? value(key, given.get(), known) : leftOut(key, section, known);
            components.add(value);
            known.put(key.name(), value);
        }
        Section read = (Section) call(() -> record.getConstructors()[0].newInstance(components.toArray()));
        read.check(section);
        return read;
    }

    /** The record whose {@code type}, and whose {@code format} if several have that type, the section gives. */
    private Class<?> variant(Class<?> type, Setting section) {
        List<List<DeclaredKey>> candidates = variants.stream()
                .filter(type::isAssignableFrom)
                .map(DeclaredKey::of)
                .toList();
        for (int tag = 0; tag == 0 || candidates.size() > 1; tag++) {
            Map<String, List<List<DeclaredKey>>> byTag = new LinkedHashMap<>();
            for (List<DeclaredKey> keys : candidates) {
                for (String choice : keys.get(tag).choices()) {
                    byTag.computeIfAbsent(choice, first -> new ArrayList<>()).add(keys);
                }
            }
            candidates = requireNonNull(
                    byTag.get(section.tag(candidates.get(0).get(tag).name()).oneOf(byTag.keySet())));
        }
        return candidates.get(0).get(0).component().getDeclaringRecord();
    }

    /** Such a key is spelled right, so the nearest name would be a wrong hint. */
    private void refuseKeysOfOtherVariants(Class<?> type, Class<?> record, Setting section) {
        List<String> own = names(record);
        section.entries().forEach((key, value) -> {
            String others = variants.stream()
                    .filter(other -> type.isAssignableFrom(other)
                            && !own.contains(key)
                            && names(other).contains(key))
                    .map(other -> distinguishingTag(other, record))
                    .distinct()
                    .collect(joining(" or "));
            if (!others.isEmpty()) {
                throw section.errorAt(
                        value,
                        "has \"" + key + "\", which is for " + others + ". The keys here are "
                                + String.join(", ", own));
            }
        });
    }

    /** The first tag in which a variant differs from another, such as {@code type: log}. */
    private static String distinguishingTag(Class<?> variant, Class<?> other) {
        List<DeclaredKey> keys = DeclaredKey.of(variant);
        DeclaredKey tag = keys.get(
                keys.get(0).choices().equals(DeclaredKey.of(other).get(0).choices()) ? 1 : 0);
        return tag.name() + ": " + tag.choices().get(0);
    }

    private static List<String> names(Class<?> record) {
        return DeclaredKey.of(record).stream().map(DeclaredKey::name).toList();
    }

    private static @Nullable Object leftOut(DeclaredKey key, Setting section, Map<String, @Nullable Object> known) {
        if (key.isNullable()) {
            return null;
        }
        if (key.spec().optional()) {
            return key.is(Map.class) ? Map.of() : List.of();
        }
        boolean inherits = !key.spec().orElseKey().isEmpty();
        Object value = inherits ? known.get(key.spec().orElseKey()) : defaultOf(key);
        if (value == null) {
            throw section.error("needs \"" + key.name() + "\"" + (inherits ? ", here or at the top of the file" : ""));
        }
        return value;
    }

    private Object value(DeclaredKey key, Setting setting, Map<String, @Nullable Object> known) {
        if (key.is(Map.class)) {
            Map<String, Object> map = new LinkedHashMap<>();
            setting.entries().forEach((name, item) -> map.put(name, item(key, item, known)));
            return map;
        }
        if (!key.is(List.class)) {
            return item(key, setting, known);
        }
        if (key.spec().notEmpty() || key.itemType() == String.class) {
            setting.names(key.spec().notEmpty());
        }
        Collection<Setting> items =
                DeclaredKey.isNamed(key.itemType()) ? setting.entries().values() : setting.items();
        return items.stream().map(item -> item(key, item, known)).toList();
    }

    private Object item(DeclaredKey key, Setting setting, Map<String, @Nullable Object> known) {
        Class<?> type = key.itemType();
        if (!key.spec().parser().isEmpty()) {
            return parse(key.owner(), key.spec().parser(), setting);
        }
        if (!key.choices().isEmpty()) {
            String choice = setting.oneOf(key.choices());
            return type.isEnum() ? type.getEnumConstants()[key.choices().indexOf(choice)] : choice;
        }
        if (Section.class.isAssignableFrom(type)) {
            return read(type, setting, known);
        }
        return BASIC.getOrDefault(type, other -> parse(type, "parse", other)).apply(setting);
    }

    private static Object parse(Class<?> owner, String name, Setting setting) {
        Method parser = Stream.of(owner.getDeclaredMethods())
                .filter(method -> method.getName().equals(name) && method.getParameterCount() == 1)
                .findAny()
                .orElseThrow(() -> new IllegalStateException(owner + " needs a static method " + name));
        parser.setAccessible(true);
        return parser.getParameterTypes()[0] == Setting.class
                ? call(() -> parser.invoke(null, setting))
                : setting.as(text -> call(() -> parser.invoke(null, text)));
    }

    /** Makes a reflective call, and throws whatever the called code throws. */
    static Object call(Callable<Object> reflective) {
        try {
            return reflective.call();
        } catch (Exception failed) {
            throw failed.getCause() instanceof RuntimeException thrown ? thrown : new IllegalStateException(failed);
        }
    }
}
