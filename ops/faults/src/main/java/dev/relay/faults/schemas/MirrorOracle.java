package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Each sink, read by key, must hold exactly the rows of each table that is now in the case's schema. */
final class MirrorOracle implements Oracle {
    private final Case subject;
    private final Pipeline pipeline;
    private final Site site;
    private final Topics topics;
    private final List<OtherSink> others;
    private final Lookup lookup;

    MirrorOracle(Case subject, Pipeline pipeline, Site site, Topics topics, List<OtherSink> others) {
        this.subject = subject;
        this.pipeline = pipeline;
        this.site = site;
        this.topics = topics;
        this.others = others;
        this.lookup = new Lookup(site.primary, subject);
    }

    @Override
    public Optional<Finding> compare() {
        return SourceTable.in(site.primary, subject.schema()).stream()
                .flatMap(table -> compare(table).stream())
                .findFirst();
    }

    private Optional<Finding> compare(SourceTable table) {
        List<ObjectNode> rows = expected(table);
        for (String sink : pipeline.kafkaSinks()) {
            List<ObjectNode> wanted = rows.stream()
                    .filter(row -> !sink.equals(Pipeline.FILTERED_SINK)
                            || row.path("region").asText().equals(Pipeline.FILTERED_REGION))
                    .toList();
            Optional<Finding> finding = new MirrorComparison(table.name() + " in the sink " + sink, table.key(), wanted)
                    .withRecords(recordsOf(table, topics.of(pipeline.topic(sink, table.schema(), table.name()))));
            if (finding.isPresent()) {
                return finding;
            }
        }
        return others.stream()
                .flatMap(sink -> sink.compare(pipeline, table, rows).stream())
                .findFirst();
    }

    private List<ObjectNode> expected(SourceTable table) {
        boolean enriched = subject.options().enrichment() != Case.Enrichment.NONE
                && table.name().equals(subject.tables().get(0));
        Masking masking = subject.options().masking();
        List<ObjectNode> rows = new ArrayList<>();
        for (Map<String, SourceTable.Cell> cells : table.rows(site.primary)) {
            ObjectNode row = Json.MAPPER.createObjectNode();
            cells.forEach((name, cell) -> masking.valueOf(name, cell).ifPresent(value -> row.set(name, value)));
            if (enriched) {
                row.set(subject.enrichment(), lookup.of(cells));
            }
            if (masking.sends(cells) && (!enriched || !lookup.deletes(lookup.of(cells)))) {
                rows.add(row);
            }
        }
        return rows;
    }

    /** On a topic that tables share, another table's record removes this table's row if it has the same key. */
    private List<Message> recordsOf(SourceTable table, List<Message> topic) {
        if (pipeline.route() != Case.Route.SHARED_TOPIC) {
            return topic;
        }
        List<Message> own = new ArrayList<>();
        for (Message record : topic) {
            JsonNode source = record.value().path("source");
            if (source.path("schema").asText().equals(table.schema())
                    && source.path("table").asText().equals(table.name())) {
                own.add(record);
            } else if (record.key() != null) {
                own.add(new Message(record.key(), Json.MAPPER.nullNode(), record.id(), false));
            }
        }
        return own;
    }
}
