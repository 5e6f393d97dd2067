package dev.relay.sink.file;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Origin;
import dev.relay.failure.FileFailures;
import dev.relay.sink.Rejections;
import dev.relay.sink.Sink;
import dev.relay.staging.ScriptCheckpoint.Mark;
import java.util.List;
import java.util.Optional;
import org.apache.commons.io.function.IORunnable;

/** Appends each batch to the script. Every worker has one, so it leaves the file alone until it is given events. */
record FileSink(Origin origin, ScriptFormat format, Marker marker, ScriptFile file) implements Sink {

    /** A worker that does not see the file fails here, before it can take the lane from one that does. */
    FileSink {
        FileFailures.run("cannot write " + file.path(), marker::check);
    }

    @Override
    public Optional<String> write(List<ChangeEvent> events, Rejections rejections) {
        onDisk(marker::claim);
        long generation = origin.generation();
        Mark mark = file.checkpoint().read();
        Written written = new Written(mark.generation() == generation ? mark.written() : List.of());
        List<ChangeEvent> fresh =
                events.stream().dropWhile(event -> written.has(event.seq())).toList();

        List<String> statements = format.statements(fresh, rejections);
        List<Long> seqs =
                rejections.passing(fresh).stream().map(ChangeEvent::seq).toList();
        onDisk(() -> file.append(
                new ScriptFile.Content(format.opening(), generation, written.with(seqs), format.newState()),
                statements));
        return Optional.empty();
    }

    @Override
    public void fence(List<Long> workers) {
        onDisk(marker::check);
        workers.forEach(worker -> onDisk(() -> file.fence(worker)));
    }

    private void onDisk(IORunnable step) {
        FileFailures.run("cannot write " + file.path(), step);
    }

    @Override
    public void close() {}
}
