package dev.relay.faults.schemas;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A column's type, with values of it. The generator builds a fresh one for each column.
 *
 * <p>The samples are SQL expressions, no two of them equal. A type that can be a whole key also has a series: an
 * expression that gives a further distinct value for each integer in place of {@code #}.
 */
final class Type {
    final String name;
    final List<String> samples = new ArrayList<>();
    final Set<Feature> features = EnumSet.noneOf(Feature.class);
    final List<String> prerequisites = new ArrayList<>();

    String collation = "";

    @Nullable
    String series;

    /** An expression of {@code #} that spells a value another way, which some types take for the same value. */
    String respelling = "#";

    Type(String name, String... literals) {
        this.name = name;
        Stream.of(literals).map(Names::literal).forEach(samples::add);
    }

    Type series(String expression) {
        series = expression;
        return this;
    }

    Type respelling(String expression) {
        respelling = expression;
        return this;
    }

    Type sample(String expression) {
        samples.add(expression);
        return this;
    }

    Type with(Feature feature) {
        features.add(feature);
        return this;
    }

    Type after(String statement) {
        prerequisites.add(statement);
        return this;
    }

    Type collate(String name) {
        collation = " collate " + name;
        return with(Feature.TYPE_COLLATION);
    }

    /** The same values under another name, as in a domain. */
    Type as(String other) {
        Type copy = new Type(other);
        copy.samples.addAll(samples);
        copy.features.addAll(features);
        copy.prerequisites.addAll(prerequisites);
        copy.series = series;
        copy.respelling = respelling;
        return copy;
    }

    String declaration() {
        return name + collation;
    }

    /** The samples come first. With no series they repeat. */
    String value(int index) {
        return index < samples.size() || series == null ? samples.get(index % samples.size()) : ofSeries("" + index);
    }

    String ofSeries(String integer) {
        return "(" + (series == null ? samples.get(0) : series.replace("#", integer)) + ")::" + name;
    }

    String respell(String value) {
        return respelling.equals("#") ? value : "(" + respelling.replace("#", value) + ")::" + name;
    }
}
