package dev.relay.oplog;

import static dev.relay.oplog.Oplogs.POSTGRES;
import static dev.relay.oplog.Oplogs.command;
import static dev.relay.oplog.Oplogs.convert;
import static dev.relay.oplog.Oplogs.diff;
import static dev.relay.oplog.Oplogs.insert;
import static dev.relay.oplog.Oplogs.update;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.relay.documents.Dialect;
import dev.relay.failure.Failure;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class BadInputTest {
    private static final String GOOD = insert("{\"_id\":1,\"t\":[1],\"both\":[1],\"deep\":[[[[[[[[[1]]]]]]]]]}");

    static Stream<Arguments> badEntries() {
        return Stream.of(
                arguments(insert("{\"_id\":1 \"a\":\"secret\"}"), "malformed JSON"),
                arguments(insert("{\"_id\":1,\"a\":secret}"), "malformed JSON"),
                arguments("{\"op\":\"i\",\"o\":{\"a\":\"secret\n" + GOOD, "quote is still open"),
                arguments("{\"op\":\"i\",\"o\":{", "ends inside this entry"),
                arguments("secret", "expected an oplog entry"),
                arguments("[", "before its array is closed"),
                arguments("{\"op\":\"i\",\"o\":{\"_id\":1}}", "\"ns\" is missing"),
                arguments(GOOD.replace("shop.item", "shop"), "not database.collection"),
                arguments(insert("{\"a\":1}"), "has no \"_id\""),
                arguments(insert("[]"), "\"o\" is not a document"),
                arguments(insert("{\"_id\":1,\"a\":1,\"a\":2}"), "\"a\" twice"),
                arguments(insert("{\"_id\":{\"$oid\":\"secret\"}}"), "$oid value is not valid"),
                arguments(insert("{\"_id\":{\"$numberInt\":\"3000000000\"}}"), "$numberInt value is not valid"),
                arguments(insert("{\"_id\":" + "1".repeat(40) + "}"), "too long or too large"),
                arguments(insert("{_id: new Date()}"), "not a value that a Mongo shell prints"),
                arguments(insert("{_id: 1, a: [Object]}"), "left part of this entry out"),
                arguments(insert("{_id: 1, a: [1, ... 5 more items]}"), "left part of this entry out"),
                arguments("Type \"it\" for more", "stopped printing"),
                arguments(GOOD.replace("\"i\"", "\"x\""), "unknown op \"x\""),
                arguments(command("{truncateRange: 'shop.item', docsDeleted: 2}"), "unknown command \"truncateRange\""),
                arguments(command("{importCollection: 'shop.item'}"), "unknown command \"importCollection\""),
                arguments(command("{\"explode\":1}"), "unknown command \"explode\""),
                arguments(command("{renameCollection: 'shop.system.resharding.1', to: 'shop.item'}"), "would be lost"),
                arguments(diff("{\"x\":{}}"), "unknown diff section \"x\""),
                arguments(diff("{\"st\":{\"a\":true,\"d1\":1}}"), "unknown diff section \"d1\""),
                arguments(diff("{\"st\":{\"a\":true,\"u99999999999\":1}}"), "not a number from 0"),
                arguments(diff("{\"u\":{\"_id\":2}}"), "changes \"_id\""),
                arguments(update("{\"$inc\":{\"n\":1}}"), "without the earlier document"),
                arguments(update("{\"$set\":{\"t.$\":1}}"), "without the earlier document"),
                arguments(update("{\"$set\":{\"a\":1,\"a.b\":1}}"), "\"a\" twice"),
                arguments(
                        update("{\"$set\":{\"t.0\":1}}").replace("shop.item", "shop.unseen"),
                        "without the earlier document"),
                arguments(update("{\"$set\":{\"deep" + ".0".repeat(9) + "\":2}}"), "without the earlier document"),
                arguments(
                        diff("{\"sdeep\":" + "{\"a\":true,\"s0\":".repeat(8) + "{\"a\":true,\"u0\":2}" + "}".repeat(9)),
                        "kept whole in _extra"),
                arguments(update("{\"$set\":{\"a" + ".a".repeat(100_000) + "\":1}}"), "limit of 256 levels"),
                arguments(insert("{\"_id\":1,\"a\":" + "[".repeat(100_000)), "limit of 256 levels"));
    }

    @ParameterizedTest(name = "{index}: {1}")
    @MethodSource("badEntries")
    void namesTheFileThePlaceAndTheCauseButNoValue(String entry, String cause) {
        assertThatThrownBy(() -> convert(GOOD, "", entry))
                .isInstanceOf(Failure.class)
                .hasMessageStartingWith("oplog: line 3, entry 2: ")
                .hasMessageContaining(cause)
                .hasMessageNotContaining("secret");
    }

    @Test
    void aNumberInAPathIsRefusedWhereTheFieldHasHeldArraysAndKeys() {
        assertThatThrownBy(() ->
                        convert(GOOD, insert("{\"_id\":2,\"both\":{\"0\":1}}"), update("{\"$set\":{\"both.0\":1}}")))
                .hasMessageContainingAll("\"both\"", "held both");
    }

    @Test
    void aNumberInAPathIsRefusedWhereTheFieldHasHeldArraysAndSubDocuments() {
        assertThatThrownBy(() -> convert(GOOD, insert("{_id: 2, both: {a: 1}}"), update("{$set: {'both.0': 1}}")))
                .hasMessageContaining("held both");
    }

    @Test
    void aDocumentWhosePathsWouldFillTheHeapIsRefused() {
        // A control character takes six in _extra, so these 12,000 fields would take 72 MB.
        String fields = IntStream.range(0, 12_000)
                .mapToObj(field -> "f" + field + ": '\\u0000'")
                .collect(joining(","));

        assertThatThrownBy(() -> convert(insert("{_id: 1, '" + "\\u0001".repeat(1000) + "': {" + fields + "}}")))
                .hasMessageContaining("would take over 64 MiB");
    }

    @Test
    void everyTruncationOfBsonOrGzipIsRefused() throws IOException {
        byte[] bson = Oplogs.bson(List.of(BsonDocument.parse(GOOD)));
        for (byte[] file : List.of(bson, Oplogs.gzip(bson))) {
            for (int length = 3; length < file.length; length++) {
                byte[] cut = Arrays.copyOf(file, length);
                assertThatThrownBy(() -> convert(POSTGRES, cut))
                        .isInstanceOf(Failure.class)
                        .hasMessageContaining("truncated");
            }
        }
    }

    @Test
    void textThatIsNotUtf8IsRefusedRatherThanChanged() {
        String entry = insert("{\"_id\":\"caf? au lait\"}");
        String bson = new String(Oplogs.bson(List.of(BsonDocument.parse(entry))), ISO_8859_1);
        for (String file : List.of(entry, bson)) {
            assertThatThrownBy(
                            () -> convert(POSTGRES, file.replace("caf?", "café").getBytes(ISO_8859_1)))
                    .hasMessageContaining("not UTF-8");
        }
    }

    @Test
    void anEntryPastTheSizeLimitIsRefused() {
        byte[] json = new byte[Limits.JSON_BYTES + 1];
        Arrays.fill(json, (byte) ' ');
        json[0] = '{';

        assertThatThrownBy(() -> convert(POSTGRES, json)).hasMessageContaining("limit of 128 MiB");
        assertThatThrownBy(() -> convert(POSTGRES, new byte[] {1, 0, 0, 2, 0})).hasMessageContaining("limit is 32 MiB");
    }

    @Test
    void aFailedWriteIsNotTakenForSuccess() throws IOException {
        OutputStream closed = OutputStream.nullOutputStream();
        closed.close();

        assertThatThrownBy(() -> POSTGRES.convert(new ByteArrayInputStream(GOOD.getBytes(UTF_8)), "oplog", closed))
                .isInstanceOf(Failure.class)
                .hasMessageStartingWith("cannot write the SQL");
    }

    @Test
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void mutatedInputEitherConvertsOrIsRefusedInWords() throws IOException {
        List<String> entries = List.of(
                GOOD,
                Oplogs.inTransaction(
                        1,
                        "{\"applyOps\":[" + diff("{\"st\":{\"a\":true,\"l\":1,\"u0\":{\"7\":[1]}},\"d\":{\"x\":false}}")
                                + "],\"prepare\":true,\"count\":1}"),
                Oplogs.inTransaction(1, "{\"commitTransaction\":1}"),
                command("{\"createIndexes\":\"item\",\"key\":{\"t\":1,\"_id\":-1},\"name\":\"t\"}"),
                update("{\"$set\":{\"t.3.a\":1.5},\"$unset\":{\"both.0\":1}}"),
                command("{\"renameCollection\":\"shop.item\",\"to\":\"shop.iter\",\"dropTarget\":true}"),
                command("{\"dropDatabase\":1}"));
        List<byte[]> files = new ArrayList<>(
                InputFormsTest.forms().map(form -> form.getPayload()).toList());
        for (int weight = 0; weight < 5; weight++) {
            files.add(String.join("\n", entries).getBytes(UTF_8));
            files.add(Oplogs.bson(entries.stream().map(BsonDocument::parse).toList()));
        }
        List<OplogConverter> converters = List.of(POSTGRES, new OplogConverter(Dialect.mysql()), POSTGRES.withoutDdl());
        Random random = new Random(1);
        int rounds = Integer.getInteger("relay.mutations", 6000);
        int refused = 0;
        for (int round = 0; round < rounds; round++) {
            try {
                convert(converters.get(round % 3), mutate(files.get(random.nextInt(files.size())), random));
            } catch (Failure failure) {
                assertThat(failure.text()).contains("oplog").doesNotContain("Exception", ": null");
                refused++;
            }
        }
        assertThat(refused).isStrictlyBetween(rounds / 10, rounds);
    }

    private static byte[] mutate(byte[] file, Random random) {
        StringBuilder bytes = new StringBuilder(new String(file, ISO_8859_1));
        int at = random.nextInt(file.length);
        int from = random.nextInt(file.length);
        String syntax = "{}[]()\"'`,:./\\$-0e \n\0";
        switch (random.nextInt(4)) {
            case 0 -> bytes.setCharAt(at, (char) random.nextInt(256));
            case 1 -> bytes.setCharAt(at, syntax.charAt(random.nextInt(syntax.length())));
            case 2 -> bytes.delete(at, at + 1 + random.nextInt(12));
            default -> bytes.insert(at, bytes.substring(from, Math.min(file.length, from + random.nextInt(30))));
        }
        return bytes.toString().getBytes(ISO_8859_1);
    }
}
