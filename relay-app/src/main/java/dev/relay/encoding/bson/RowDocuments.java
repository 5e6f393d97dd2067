package dev.relay.encoding.bson;

import static java.util.stream.Collectors.toMap;

import dev.relay.event.Column;
import dev.relay.postgres.PgType;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.bson.BsonBinaryWriter;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.bson.codecs.EncoderContext;
import org.bson.io.BasicOutputBuffer;

/** What the documents of logs and mirrors have in common. */
public final class RowDocuments {
    /** Starts the name of every field of Relay's own. */
    public static final String OWN = "_relay";

    /** Goes in front of a column's name where MongoDB or Relay has a use for that name. */
    static final String RENAMED = OWN + "_column";

    private static final int MAX_BYTES = 16 << 20;
    private static final BsonDocumentCodec CODEC = new BsonDocumentCodec();
    private static final EncoderContext ENCODING = EncoderContext.builder().build();

    private RowDocuments() {}

    static Map<String, PgType> types(List<Column> columns) {
        return columns.stream().collect(toMap(Column::name, Column::type, (first, second) -> first));
    }

    static String field(String column) {
        return column.equals(Write.ID) || column.startsWith(OWN) ? RENAMED + column : column;
    }

    /** The id, then a field for each of the row's values. */
    static BsonDocument of(Ids ids, BsonValue id, BsonDocument row) {
        BsonDocument document = new BsonDocument(Write.ID, id);
        row.forEach((column, value) -> {
            if (!(column.equals(Write.ID) && ids.isColumnId())) {
                document.put(field(column), value);
            }
        });
        return document;
    }

    /** As bytes, which take a fraction of the heap that a tree does. Throws {@link Unwritable}. */
    static RawBsonDocument packed(BsonDocument document) {
        BasicOutputBuffer bytes = new BasicOutputBuffer();
        CODEC.encode(new BsonBinaryWriter(bytes), document, ENCODING);
        int size = bytes.getSize();
        if (size > MAX_BYTES) {
            throw new Unwritable(
                    "the document is " + size + " bytes, over MongoDB's limit of " + MAX_BYTES + " (16 MB)");
        }
        return new RawBsonDocument(Arrays.copyOf(bytes.getInternalBuffer(), size));
    }

    /** The first document, with the second's fields in place of its own. */
    public static RawBsonDocument merged(BsonDocument older, BsonDocument newer) {
        BsonDocument merged = new BsonDocument();
        merged.putAll(older);
        merged.putAll(newer);
        return packed(merged);
    }
}
