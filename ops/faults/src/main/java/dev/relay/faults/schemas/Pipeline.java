package dev.relay.faults.schemas;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.relay.faults.schemas.Case.Route;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A pipeline of relay.yaml, and the cases that it carries. */
record Pipeline(String name, String round, Route route, List<Case> cases) {
    static final String MAIN_SINK = "all";
    static final String FILTERED_SINK = "germany";
    static final String FILTERED_REGION = "DE";

    /** With {@code apart}, each case has a pipeline of its own, so that none can hold up another. */
    static List<Pipeline> of(String round, List<Case> cases, boolean apart) {
        Map<String, List<Case>> byName = cases.stream()
                .collect(groupingBy(
                        one -> apart || one.isLog()
                                ? one.name()
                                : one.options().route().name().toLowerCase(Locale.ROOT),
                        LinkedHashMap::new,
                        toList()));
        return byName.entrySet().stream()
                .map(group -> new Pipeline(
                        group.getKey(), round, group.getValue().get(0).options().route(), group.getValue()))
                .toList();
    }

    List<String> kafkaSinks() {
        return route == Route.FILTERED ? List.of(MAIN_SINK, FILTERED_SINK) : List.of(MAIN_SINK);
    }

    String topic(String sink, String schema, String table) {
        String prefix = round + "." + name + "." + sink;
        return route == Route.LOG || route == Route.SHARED_TOPIC ? prefix : prefix + "." + schema + "." + table;
    }

    /** Whether each topic is compacted, by its name. */
    Map<String, Boolean> topics() {
        Map<String, Boolean> topics = new HashMap<>();
        for (Case one : cases) {
            for (String sink : kafkaSinks()) {
                one.tables()
                        .forEach(table -> topics.put(
                                topic(sink, one.schema(), table), one.options().compacted()));
            }
        }
        return topics;
    }

    /** Its entry in relay.yaml. */
    Map<String, Object> definition(String brokers, String subscriptionUrl, List<OtherSink> others) {
        List<Object> sinks = new ArrayList<>();
        for (String sink : kafkaSinks()) {
            Map<String, String> settings = new HashMap<>(Map.of(
                    "type", "kafka", "name", sink, "brokers", brokers, "topic", topic(sink, "{schema}", "{table}")));
            if (sink.equals(FILTERED_SINK)) {
                settings.put("where", "after::jsonb->>'region' = '" + FILTERED_REGION + "'");
            }
            sinks.add(settings);
        }
        for (OtherSink other : others) {
            Map<String, Object> settings = new HashMap<>(other.settings(this));
            settings.put("name", other.name());
            sinks.add(settings);
        }
        Map<String, Object> enrichments = new HashMap<>();
        cases.stream()
                .filter(one -> one.options().enrichment() != Case.Enrichment.NONE)
                .forEach(one -> enrichments.put(one.enrichment(), enrichment(one)));
        Map<String, Object> definition = new HashMap<>(Map.of("source", source(subscriptionUrl), "sinks", sinks));
        if (!enrichments.isEmpty()) {
            definition.put("enrich", enrichments);
        }
        return definition;
    }

    private Map<String, Object> source(String subscriptionUrl) {
        Map<String, Object> source = new HashMap<>(Map.of("url", "${PRIMARY_URL}"));
        if (route != Route.LOG) {
            source.put("type", "tables");
            source.put(
                    "include",
                    cases.stream().map(one -> Names.quote(one.schema()) + ".*").toList());
            Map<String, Object> rules = new HashMap<>();
            cases.forEach(one -> rules.put(
                    Names.quote(one.schema()) + ".*", one.options().masking().settings()));
            rules.values().removeIf(Map.of()::equals);
            if (!rules.isEmpty()) {
                source.putAll(Map.of("mask_key", Masking.KEY, "tables", rules));
            }
            return source;
        }
        Case log = cases.get(0);
        source.putAll(Map.of("type", "log", "table", log.table(), "key", "n", "subscription_url", subscriptionUrl));
        if (!log.options().id().isEmpty()) {
            source.put("id", log.options().id());
        }
        return source;
    }

    private static Map<String, Object> enrichment(Case one) {
        Map<String, Object> settings = new HashMap<>(Map.of(
                "query", "select k, n from " + Names.quote(one.schema(), Case.LOOKUP), "match", Map.of("ref", "k")));
        if (!one.isLog()) {
            settings.put("table", one.table());
        }
        if (one.options().enrichment() == Case.Enrichment.TO_MANY) {
            settings.putAll(Map.of("many", true, "order_by", "n"));
        } else if (one.options().enrichment() == Case.Enrichment.MISSING_DELETE) {
            settings.put("missing", "delete");
        }
        return settings;
    }
}
