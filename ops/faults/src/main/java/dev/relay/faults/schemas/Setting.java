package dev.relay.faults.schemas;

import dev.relay.faults.SinkType;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What all the cases of a round share. Each block of consecutive seeds has one, so a seed also fixes its setting. */
record Setting(
        int postgres,
        Role role,
        boolean citextOnPath,
        boolean icu,
        boolean unusualSettings,
        boolean mongodb,
        Set<SinkType> sinks) {
    static final int BLOCK = 50;
    static final List<String> EXTENSIONS = List.of("citext", "hstore", "ltree", "cube");

    /** Who Relay is on the primary. With {@code LESSER}, setup is the owner and the workers have the manual's role. */
    enum Role {
        LESSER,
        SUPERUSER,
        OWNER
    }

    /** OpenSearch limits the keys that a case can have, so it is in only half of the rounds. MongoDB is in the others. */
    static Setting of(long seed, @Nullable Integer postgres, boolean mongodb, Set<SinkType> sinks) {
        long block = seed / BLOCK;
        Dice dice = new Dice(~block);
        return new Setting(
                postgres != null ? postgres : block % 2 == 0 ? 18 : 15,
                Role.values()[(int) (block % 3)],
                dice.percent(35),
                dice.percent(30),
                dice.percent(40),
                mongodb && block % 4 < 2,
                sinks.stream()
                        .filter(sink -> sink != SinkType.OPENSEARCH || block % 4 >= 2)
                        .collect(Collectors.toSet()));
    }

    /** Two extensions are in {@code public}, and two in {@code ext}, which is on nobody's search path. */
    boolean isOnPath(String extension) {
        return (EXTENSIONS.indexOf(extension) % 2 == 0) == citextOnPath;
    }

    Set<Feature> features() {
        Set<Feature> features = EnumSet.of(Feature.valueOf("POSTGRES_" + postgres), Feature.valueOf("ROLE_" + role));
        if (icu) {
            features.add(Feature.DATABASE_ICU_COLLATION);
        }
        if (unusualSettings) {
            features.add(Feature.DATABASE_UNUSUAL_SETTINGS);
        }
        return features;
    }

    String describe() {
        return "PostgreSQL %d, role %s, collation %s, %s settings"
                .formatted(postgres, role, icu ? "en-US" : "C", unusualSettings ? "unusual" : "default");
    }
}
