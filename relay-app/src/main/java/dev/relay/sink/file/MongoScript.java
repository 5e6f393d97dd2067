package dev.relay.sink.file;

import dev.relay.encoding.bson.MirrorWriteEncoder;
import dev.relay.encoding.bson.Unwritable;
import dev.relay.encoding.bson.Write;
import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import dev.relay.sink.Rejections;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.bson.BsonString;

/** {@code format: mongo}: the writes that the mongodb sink would make, for the Mongo shell. One thread. */
final class MongoScript implements ScriptFormat {
    private static final Pattern NOT_IN_A_NAME = Pattern.compile("\\W");

    private final FileSinkConfig config;

    private final MirrorWriteEncoder writes;
    private final CollectionOwners owners;

    MongoScript(FileSinkConfig config, Origin origin, CollectionOwners owners) {
        this.owners = owners;
        this.config = config;

        this.writes = new MirrorWriteEncoder(origin, config.collections(), config.textTimestamps());
    }

    @Override
    public String opening() {
        return "use " + config.collections().database() + ";\n";
    }

    @Override
    public List<String> statements(List<ChangeEvent> events, Rejections rejections) {
        List<String> lines = new ArrayList<>();
        int from = 0;
        while (from < events.size()) {
            ChangeEvent.Commit commit = events.get(from).commit();
            int to = from + 1;
            while (to < events.size() && events.get(to).commit().equals(commit)) {
                to++;
            }
            if (config.transactions() && commit.xid() != 0) {
                addTransaction(events.subList(from, to), commit.xid(), lines, rejections);
            } else {
                add(events.subList(from, to), "db", lines, rejections);
            }
            from = to;
        }
        return lines;
    }

    private void addTransaction(List<ChangeEvent> events, long xid, List<String> lines, Rejections rejections) {
        String cluster = events.get(0).schema().cluster();
        String session = "session" + xid + "_" + NOT_IN_A_NAME.matcher(cluster).replaceAll("_");
        String database = ShellLiteral.of(new BsonString(config.collections().database()));
        lines.add("var " + session + " = db.getMongo().startSession();\n");
        lines.add(session + ".startTransaction();\n");
        add(events, session + ".getDatabase(" + database + ")", lines, rejections);
        lines.add(session + ".commitTransaction();\n");
        lines.add(session + ".endSession();\n");
    }

    private void add(List<ChangeEvent> events, String database, List<String> lines, Rejections rejections) {
        for (ChangeEvent event : events) {
            owners.refusal(event.schema()).ifPresent(reason -> rejections.add(event, reason));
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
}
