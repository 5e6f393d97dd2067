package dev.relay.sink.sql;

import dev.relay.event.ChangeEvent;
import dev.relay.event.Documents;
import java.util.ArrayList;
import java.util.List;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.junit.jupiter.api.Test;

class SqlRepeatsIT extends Mirroring {
    @Test
    void aDocumentThatComesAgainAmidNewOnesReplacesItsRows() {
        List<BsonDocument> held = new ArrayList<>();
        for (int round = 0; round < 4; round++) {
            List<BsonDocument> batch = new ArrayList<>();
            for (int number = 0; number < 700; number++) {
                batch.add(BsonDocument.parse("{_id: '%d-%d', tags: [1, 2, 3, 4]}".formatted(round, number)));
            }
            if (round == 2) {
                held.remove(0);
                batch.add(BsonDocument.parse("{_id: '0-0', tags: [9]}"));
            }
            write(sink, batch.stream().map(SqlRepeatsIT::copied).toList());
            held.addAll(batch);
        }
        assertHolds(held);
    }

    private static ChangeEvent copied(BsonDocument document) {
        return Documents.whole(
                ChangeEvent.Op.READ,
                ITEM,
                new RawBsonDocument(document, new BsonDocumentCodec()),
                new ChangeEvent.Commit(0, 0, 0));
    }
}
