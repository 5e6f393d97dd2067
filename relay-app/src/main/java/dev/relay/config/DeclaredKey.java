package dev.relay.config;

import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link ConfigKey} with what Java knows of its component.
 *
 * @param owner the record or interface that declares it
 */
record DeclaredKey(String name, ConfigKey spec, Class<?> owner, RecordComponent component) {
    private static final Map<Class<?>, List<DeclaredKey>> BY_SECTION = new ConcurrentHashMap<>();

    static List<DeclaredKey> of(Class<?> section) {
        return BY_SECTION.computeIfAbsent(
                section,
                type -> Stream.of(type.getRecordComponents())
                        .flatMap(component -> declarations(type, component).limit(1))
                        .toList());
    }

    private static Stream<DeclaredKey> declarations(Class<?> type, RecordComponent component) {
        String snakeCase = component.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT);
        return Stream.concat(
                Stream.of(type.getDeclaredMethods())
                        .filter(method -> method.getName().equals(component.getName()))
                        .flatMap(method -> Stream.ofNullable(method.getAnnotation(ConfigKey.class)))
                        .map(spec -> new DeclaredKey(
                                spec.name().isEmpty() ? snakeCase : spec.name(), spec, type, component)),
                Stream.of(type.getInterfaces()).flatMap(parent -> declarations(parent, component)));
    }

    /** Whether the record starts with a component that is no key, and holds the name that the section stands under. */
    static boolean isNamed(Class<?> type) {
        return Section.class.isAssignableFrom(type)
                && type.isRecord()
                && of(type).size() < type.getRecordComponents().length;
    }

    boolean is(Class<?> type) {
        return component.getType() == type;
    }

    /** The type of the value or, for a list or a map, of each item. */
    Class<?> itemType() {
        return component.getGenericType() instanceof ParameterizedType collection
                ? (Class<?>) collection.getActualTypeArguments()[is(Map.class) ? 1 : 0]
                : component.getType();
    }

    List<String> choices() {
        return itemType().isEnum()
                ? Stream.of(itemType().getEnumConstants())
                        .map(choice -> choice.toString().toLowerCase(Locale.ROOT))
                        .toList()
                : List.of(spec.choices());
    }

    boolean isNullable() {
        return component.getAnnotatedType().isAnnotationPresent(Nullable.class);
    }

    @Nullable
    Object valueIn(Section section) {
        return SectionReader.call(() -> component.getAccessor().invoke(section));
    }
}
