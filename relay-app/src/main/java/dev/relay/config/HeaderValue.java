package dev.relay.config;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one of a sink's {@code headers} holds.
 *
 * @param columns the columns that it reads
 * @param text null if the header is its one column as it is, which for a bytea means the bytes
 */
public record HeaderValue(List<String> columns, @Nullable Template text) implements Definition.Part {
    static HeaderValue parse(Setting setting) {
        if (!setting.isMapping()) {
            return new HeaderValue(List.of(setting.text()), null);
        }
        setting.allow(List.of("text"));
        Template text = setting.required("text").template();
        return new HeaderValue(text.columns(), text);
    }

    @Override
    public Object definition() {
        return text == null ? columns.get(0) : Map.of("text", text.text());
    }
}
