package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.source.Report;
import dev.relay.source.Source;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registry;
import dev.relay.staging.SnapshotRequest;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The snapshots that people ask of a mirror: backfills and repairs. */
public record Resnapshot(Pipeline pipeline, Database staging, Mirror mirror) {

    long backfill(Source.BackfillRequest request, Report report) {
        new Registry(staging).get(pipeline.name()).agreeingWith(pipeline);
        String where = request.where();
        List<String> done = request.passedOver(pipeline);
        List<SnapshotRequest> requests = new ArrayList<>();
        for (TableName table : chosen(request.tables())) {
            long rows = mirror.rows().count(table, where, request.dryRun());
            requests.add(new SnapshotRequest(table, where, null, done, false, true, request.maxBacklog(), rows));
        }
        return request.dryRun()
                ? requests.stream().mapToLong(SnapshotRequest::estimate).sum()
                : queue(requests, report);
    }

    /** The mirrored tables of these names, or all if none is named. */
    public List<TableName> chosen(List<String> names) {
        List<TableName> tables = Mirrored.tables(staging, pipeline.name()).stream()
                .filter(mirror::sends)
                .toList();
        return names.isEmpty()
                ? tables
                : names.stream().distinct().map(name -> find(name, tables)).toList();
    }

    private TableName find(String name, List<TableName> tables) {
        List<String> known = tables.stream().map(TableName::toString).toList();
        return tables.stream()
                .filter(table -> isCalled(table, name))
                .findFirst()
                .orElseThrow(() ->
                        Failure.usage(pipeline.name() + " mirrors no " + name + ". " + Spelling.hint(name, known)));
    }

    /** A name may be written as SQL reads it, or bare, as a collection's is. A bare name's case counts. */
    private static boolean isCalled(TableName table, String name) {
        if ((table.schema() + "." + table.name()).equals(name.contains(".") ? name : "public." + name)) {
            return true;
        }
        try {
            return name.contains("\"") && TableName.parse(name).equals(table);
        } catch (IllegalArgumentException notSql) {
            return false;
        }
    }

    /** Has capture serve the requests, and returns how many rows they gave once those are queued. */
    public long queue(List<SnapshotRequest> requests, Report report) {
        Set<Long> ids = new HashSet<>();
        staging.transaction(handle -> requests.forEach(request -> ids.add(mirror.snapshots.submitOrResume(request))));
        return new SnapshotWait(pipeline, staging, mirror).await(task -> ids.contains(task.id()), () -> true, report);
    }
}
