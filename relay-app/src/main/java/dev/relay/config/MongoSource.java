package dev.relay.config;

import static dev.relay.config.ConfigKey.Recorded.ALWAYS;
import static dev.relay.config.ConfigKey.Recorded.NEVER;

import java.util.List;

/** MongoDB's collections: a first copy, then the change stream. */
public record MongoSource(
        @ConfigKey(choices = "mongodb") String type,
        @ConfigKey(recorded = NEVER) MongoUrl url,

        @ConfigKey(orElse = "*.*", notEmpty = true, parser = "pattern", recorded = ALWAYS)
        List<NamePattern> include,

        @ConfigKey(optional = true, parser = "pattern") List<NamePattern> exclude)
        implements SourceConfig {
    static NamePattern pattern(String text) {
        return NamePattern.mongo(text);
    }

    public Selection collections() {
        return new Selection(include, exclude);
    }

    @Override
    public void check(Setting source) {
        for (String database : NamePattern.MONGO_OWN_DATABASES) {
            if (include.stream().anyMatch(pattern -> pattern.text().startsWith(database + "."))) {
                throw source.required("include")
                        .error("names " + database + ", which is MongoDB's own and has no change stream. Remove it");
            }
        }
    }
}
