package dev.relay.sink.file;

import dev.relay.event.Change;
import dev.relay.event.ChangeShape;
import dev.relay.event.Event;
import dev.relay.event.Layout;
import dev.relay.failure.Failure;
import dev.relay.sink.Rejections;
import dev.relay.sink.mongodb.ChangeWrites;
import dev.relay.sink.mongodb.Unwritable;
import dev.relay.sink.mongodb.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.bson.BsonString;

/** {@code format: mongo}: the writes that the mongodb sink would make, for the Mongo shell. One thread. */
final class MongoScript implements ScriptFormat {
    private static final Pattern NOT_IN_A_NAME = Pattern.compile("\\W");

    private final FileSinkConfig config;
    private final ChangeShape shape;
    private final ChangeWrites writes;
    private final CollectionOwners owners;

    MongoScript(FileSinkConfig config, ChangeShape shape, CollectionOwners owners) {
        this.owners = owners;
        this.config = config;
        this.shape = shape;
        this.writes = new ChangeWrites(shape, config.collections(), config.textTimestamps());
    }

    @Override
    public String opening() {
        return "use " + config.collections().database() + ";\n";
    }

    @Override
    public List<String> statements(List<Event> events, Rejections rejections) {
        List<String> lines = new ArrayList<>();
        int from = 0;
        while (from < events.size()) {
            Change.Commit commit = shape.commit(events.get(from));
            int to = from + 1;
            while (to < events.size() && shape.commit(events.get(to)).equals(commit)) {
                to++;
            }
            if (config.transactions() && commit.xid() != 0) {
                addTransaction(events.subList(from, to), commit.xid(), lines, rejections);
            } else {
                add(events.subList(from, to), "db", lines, rejections);
            }
            if (config.transactions() && !rejections.reasons().isEmpty()) {
                throw halt(rejections);
            }
            from = to;
        }
        return lines;
    }

    private void addTransaction(List<Event> events, long xid, List<String> lines, Rejections rejections) {
        String cluster = layout(events.get(0)).cluster();
        String session = "session" + xid + "_" + NOT_IN_A_NAME.matcher(cluster).replaceAll("_");
        String database = ShellLiteral.of(new BsonString(config.collections().database()));
        lines.add("var " + session + " = db.getMongo().startSession();\n");
        lines.add(session + ".startTransaction();\n");
        add(events, session + ".getDatabase(" + database + ")", lines, rejections);
        lines.add(session + ".commitTransaction();\n");
        lines.add(session + ".endSession();\n");
    }

    private void add(List<Event> events, String database, List<String> lines, Rejections rejections) {
        for (Event event : events) {
            owners.refusal(layout(event)).ifPresent(reason -> rejections.add(event, reason));
            if (rejections.stops(event)) {
                continue;
            }
            try {
                Write write = writes.of(event);
                if (FarDates.anyIn(write.id()) || FarDates.anyIn(write.formerId())) {
                    rejections.add(
                            event,
                            "the key has a time after the year 287,000, which the shell cannot name. Set timestamps: text");
                } else {
                    lines.add(MongoStatement.of(write, database));
                }
            } catch (Unwritable unwritable) {
                rejections.add(event, unwritable.reason());
            }
        }
    }

    private Layout layout(Event event) {
        return shape.layouts().apply(shape.layoutId(event));
    }

    private Failure halt(Rejections rejections) {
        Event event = rejections.reasons().keySet().iterator().next();
        return Failure.needsPerson("sink " + config.name() + " keeps transactions whole, and cannot write a change to "
                + shape.table(event) + ": " + rejections.reasons().get(event)
                + ". To make it a dead letter, set transactions: false and run relay setup.");
    }
}
