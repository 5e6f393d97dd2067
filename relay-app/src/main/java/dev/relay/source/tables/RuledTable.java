package dev.relay.source.tables;

import dev.relay.config.MaskKey;
import dev.relay.event.Column;
import dev.relay.event.TableSchema;
import dev.relay.postgres.Database;
import dev.relay.source.slot.Message;
import dev.relay.source.tables.RowEvaluator.Input;
import dev.relay.source.tables.Rules.Treatment;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How the stream's rows of a table with rules, under one schema, become rows of the schema that the sinks see. */
record RuledTable(
        TableSchema schema, boolean filtered, ToastReader toast, RowEvaluator evaluator, Projection projection) {
    /**
     * Empty if the rules do not fit these rows, as when a column of the condition had another type at the time.
     *
     * @param whole has the relation's columns, and then the generated ones that it lacks
     */
    static Optional<RuledTable> of(
            Database primary,
            Message.Relation relation,
            TableSchema whole,
            Rulebook.Streamed found,
            @Nullable MaskKey maskKey) {
        Rules rules = found.rules();
        int streamed = relation.attributes().size();
        List<String> names = whole.columns().stream().map(Column::name).toList();
        List<Input> columns = IntStream.range(0, names.size())
                .mapToObj(index -> new Input(
                        names.get(index),
                        Objects.requireNonNull(found.schema().get(names.get(index))),
                        index < streamed
                                ? relation.attributes().get(index).type()
                                : whole.columns().get(index).type().oid()))
                .toList();
        RowEvaluator evaluator = new RowEvaluator(primary, whole.oid(), columns, streamed, rules);
        if (rules.mistake() != null || evaluator.mistake(primary).isPresent()) {
            return Optional.empty();
        }
        List<Integer> wanted = IntStream.range(0, streamed)
                .filter(index ->
                        evaluator.reads(index) || rules.of(names.get(index)).compareTo(Treatment.HASH) <= 0)
                .boxed()
                .toList();
        TableSchema schema = Projection.schema(whole, rules);
        return Optional.of(new RuledTable(
                schema,
                rules.isFiltered(),
                new ToastReader(whole.oid(), columns, whole.keyColumns(), wanted),
                evaluator,
                new Projection(names, schema, maskKey)));
    }
}
