package dev.relay.source.mirror;

import dev.relay.config.Pipeline;
import dev.relay.config.Spelling;
import dev.relay.failure.Failure;
import dev.relay.postgres.Database;
import dev.relay.postgres.TableName;
import dev.relay.source.Report;
import dev.relay.source.Source;
import dev.relay.staging.Copies;
import dev.relay.staging.Mirrored;
import dev.relay.staging.Registry;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The copies that people ask of a mirror: backfills and repairs. */
public record Resnapshot(Pipeline pipeline, Database staging, Upstream upstream) {

    long backfill(Source.BackfillRequest request, Report report) {
        new Registry(staging).get(pipeline.name()).agreeingWith(pipeline);
        List<Copies.Request> requests = chosen(request.tables()).stream()
                .map(table -> new Copies.Request(
                        table,
                        request.where(),
                        null,
                        request.passedOver(pipeline),
                        false,
                        true,
                        request.maxBacklog(),
                        upstream.rows().count(table, request.where(), request.dryRun())))
                .toList();
        return request.dryRun()
                ? requests.stream().mapToLong(Copies.Request::estimate).sum()
                : copy(requests, report);
    }

    /** The mirrored tables of these names, or all if none is named. */
    public List<TableName> chosen(List<String> names) {
        List<TableName> tables = Mirrored.tables(staging, pipeline.name());
        return names.isEmpty()
                ? tables
                : names.stream()
                        .distinct()
                        .map(name -> tables.stream()
                                .filter(table -> isCalled(table, name))
                                .findFirst()
                                .orElseThrow(() -> Failure.usage(pipeline.name() + " mirrors no " + name + ". "
                                        + Spelling.hint(
                                                name,
                                                tables.stream()
                                                        .map(TableName::toString)
                                                        .toList()))))
                        .toList();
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

    /** Has capture copy rows, and returns how many once they are queued. */
    public long copy(List<Copies.Request> requests, Report report) {
        Set<Long> ids = new HashSet<>();
        staging.transaction(handle -> {
            for (Copies.Request request : requests) {
                ids.add(new Copies(pipeline.name()).addOrResume(handle, request));
            }
        });
        return new CopyWatch(pipeline, staging, upstream).await(copy -> ids.contains(copy.id()), () -> true, report);
    }
}
