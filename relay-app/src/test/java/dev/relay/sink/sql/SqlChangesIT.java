package dev.relay.sink.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.oplog.RandomValues;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.junit.jupiter.api.Test;

/** A document's next version takes the place of its rows, of which some may stay. */
class SqlChangesIT extends Mirroring {
    @Test
    void anArrayThatHasNotChangedIsNotWrittenAgain() {
        BsonArray values =
                BsonArray.parse("[1, -2.5, NumberDecimal('1.10'), null, {}, ObjectId('5ca4bbcea2dd94ee58162a69')]");
        values.addAll(List.of(
                BsonBoolean.TRUE,
                BsonBoolean.FALSE,
                new BsonDateTime(0),
                new BsonDateTime(1_700_000_000_120L),
                new BsonDateTime(1_700_000_000_001L),
                new BsonBinary(new byte[] {0, '\\', -1}),
                new BsonString("\\N \b\t\n\013\f\r é😀 \\."),
                new BsonString("\0")));
        BsonDocument kept = document("a\t'\"\\").append("n", new BsonInt32(1)).append("list", values);
        assertStored(List.of(kept, BsonDocument.parse("{_id: 'b', list: [1, 2]}")));
        String versions = "select xmin::text from shop.item__list where _id <> 'b'";
        List<String> before = warehouse.isPostgres() ? warehouse.query(versions) : List.of();

        assertStored(List.of(kept.append("n", new BsonInt32(2)), BsonDocument.parse("{_id: 'b', list: [1]}")));

        if (warehouse.isPostgres()) {
            assertThat(warehouse.query(versions)).hasSize(values.size()).isEqualTo(before);
        }
    }

    @Test
    void eachKindOfChangeToAnArrayArrives() {
        Random random = new Random(8);
        List<BsonDocument> documents = IntStream.range(0, 40)
                .mapToObj(number -> document("d\n" + number)
                        .append("list", new BsonArray())
                        .append("deep", BsonArray.parse("[{inner: []}, {inner: []}]")))
                .toList();
        for (int round = 0; round < 15; round++) {
            for (BsonDocument document : documents) {
                BsonArray array = random.nextBoolean()
                        ? document.getArray("list")
                        : document.getArray("deep")
                                .get(random.nextInt(2))
                                .asDocument()
                                .getArray("inner");
                BsonValue value = RandomValues.SCALARS.get(random.nextInt(RandomValues.SCALARS.size()));
                switch (array.isEmpty() ? 0 : random.nextInt(6)) {
                    case 0, 1 -> array.add(random.nextInt(array.size() + 1), value);
                    case 2 -> array.set(random.nextInt(array.size()), value);
                    case 3 -> array.remove(random.nextInt(array.size()));
                    case 4 -> array.add(array.remove(0));
                    default -> {}
                }
            }
            assertStored(documents);
        }
    }

    @Test
    void aDocumentTooLargeToCompareIsReplacedWholeAmidOthers() {
        for (int length : List.of(65_000, 64_000, 64_000, 10)) {
            BsonArray numbers = new BsonArray(
                    IntStream.range(0, length).mapToObj(BsonInt32::new).toList());
            write(
                    put("{_id: 'a', list: [1]}"),
                    put(document("big").append("list", numbers)),
                    put("{_id: 'z', list: [2]}"));

            assertThat(warehouse.query(
                            "select concat(_id, ' ', count(*), ' ', max(_pos1)) from shop.item__list group by _id"))
                    .containsExactlyInAnyOrder("a 1 0", "big " + length + " " + (length - 1), "z 1 0");
        }
    }

    @Test
    void aForeignKeyThatCascadesLosesNoChildRow() {
        List<BsonDocument> documents = new ArrayList<>(List.of(BsonDocument.parse("{_id: 'a', n: 1, list: [1, 2]}")));
        assertStored(documents);
        warehouse.run(
                warehouse.isPostgres()
                        ? "alter table shop.item__list add foreign key (_id) references shop.item on delete cascade initially deferred"
                        : "create trigger shop.cascades after delete on shop.item for each row delete from shop.item__list where _id = old._id");

        documents.get(0).append("n", new BsonInt32(2));
        assertStored(documents);
    }
}
