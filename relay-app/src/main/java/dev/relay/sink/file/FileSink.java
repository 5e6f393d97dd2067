package dev.relay.sink.file;

import dev.relay.event.Event;
import dev.relay.event.EventShape;
import dev.relay.failure.FileTrouble;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.ScriptCheckpoint.Mark;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Appends each batch to the script. Every worker has one, so it leaves the file alone until it is given events. */
final class FileSink implements Sink {
    private final EventShape shape;
    private final ScriptFormat format;
    private final Marker marker;
    private final ScriptFile file;

    /** A worker that does not see the file fails here, before it can take the lane from one that does. */
    FileSink(EventShape shape, ScriptFormat format, Marker marker, ScriptFile file) {
        this.shape = shape;
        this.format = format;
        this.marker = marker;
        this.file = file;
        onDisk(marker::check);
    }

    @Override
    public Map<Event, String> write(List<Event> events) {
        onDisk(marker::claim);
        long generation = shape.origin().generation();
        Mark mark = file.checkpoint().read();
        Written written = new Written(mark.generation() == generation ? mark.written() : List.of());
        List<Event> fresh =
                events.stream().dropWhile(event -> written.has(event.seq())).toList();
        Rejections rejections = new Rejections(shape);
        List<String> statements = format.statements(fresh, rejections);
        List<Long> seqs = fresh.stream()
                .filter(event -> !rejections.stops(event))
                .map(Event::seq)
                .toList();
        onDisk(() -> file.append(
                new ScriptFile.Content(format.opening(), generation, written.with(seqs), format.newState()),
                statements));
        return rejections.reasons();
    }

    @Override
    public void fence(List<Long> workers) {
        onDisk(marker::check);
        workers.forEach(worker -> onDisk(() -> file.fence(worker)));
    }

    private interface Step {
        void run() throws IOException;
    }

    private void onDisk(Step step) {
        try {
            step.run();
        } catch (IOException failed) {
            throw FileTrouble.of("cannot write " + file.path(), failed);
        }
    }

    @Override
    public void close() {}
}
