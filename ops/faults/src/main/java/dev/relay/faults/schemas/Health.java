package dev.relay.faults.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.stream.Stream;

/**
 * What status says of one pipeline.
 *
 * @param complaints its problems, and its notes of tables that are left out
 * @param settled all that was committed has been captured and has left the queue, and no copy is under way
 * @param progress changes whenever the pipeline does something
 */
record Health(List<String> complaints, boolean settled, String progress) {
    static Health of(JsonNode status, String position, Site site) {
        String name = Names.literal(status.path("name").asText());
        List<String> notes =
                status.path("notes").valueStream().map(JsonNode::asText).toList();
        // Status only counts dead letters. Each one's table and error say which case it belongs to. One whose
        // spelling cannot be known is for a person to check, so a retry would publish a guess.
        List<String> letters =
                status.path("dead_letters").asLong() == 0 ? List.of() : site.staging.column("""
                        select distinct format('a dead letter of %%s (relay dead %%s %%s --all): %%s',
                                               coalesce(event ->> 'schema_name', pipeline),
                                               case when error ~ 'spell' then 'discard' else 'retry' end, pipeline, error)
                        from relay.dead_letters where pipeline = %s
                        """.formatted(name));
        List<String> complaints = Stream.of(
                        status.path("problems")
                                .valueStream()
                                .map(JsonNode::asText)
                                .filter(problem -> letters.isEmpty() || !problem.contains("in dead letters")),
                        notes.stream().filter(note -> note.contains("is left out")),
                        letters.stream())
                .flatMap(texts -> texts)
                .toList();
        String slot = site.staging.value("select capture from relay.pipelines where name = " + name);
        boolean captured = !site.primary
                .rows("select from pg_replication_slots where slot_name = '%s' and confirmed_flush_lsn >= '%s'"
                        .formatted(slot, position))
                .isEmpty();
        boolean settled = captured
                && status.path("backlog").asLong(-1) == 0
                && notes.stream().noneMatch(note -> note.startsWith("copying"));
        return new Health(
                complaints,
                settled,
                "captured: %s, backlog: %s, problems: %s, notes: %s"
                        .formatted(captured, status.path("backlog"), complaints, notes));
    }
}
