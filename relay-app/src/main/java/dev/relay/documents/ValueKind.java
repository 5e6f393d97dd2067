package dev.relay.documents;

import org.bson.BsonValue;

/** Values of one kind share a column. A field that holds several kinds has a column for each. */
record ValueKind(String name, ColumnType firstType) {
    static final ValueKind TEXT = new ValueKind("text", ColumnType.SHORT_TEXT);
    static final ValueKind OBJECT_ID = new ValueKind("objectid", ColumnType.SHORT_TEXT);
    static final ValueKind NUMBER = new ValueKind("number", ColumnType.FLOAT);
    static final ValueKind BOOLEAN = new ValueKind("boolean", ColumnType.BOOLEAN);
    static final ValueKind DATE = new ValueKind("date", ColumnType.TIMESTAMP);
    /** What SQL has no type for, as Extended JSON. */
    static final ValueKind JSON = new ValueKind("json", ColumnType.TEXT);

    static ValueKind of(BsonValue value) {
        return switch (value.getBsonType()) {
            case STRING, SYMBOL -> TEXT;
            case OBJECT_ID -> OBJECT_ID;
            case INT32, INT64, DOUBLE, DECIMAL128 -> NUMBER;
            case BOOLEAN -> BOOLEAN;
            case DATE_TIME -> DATE;
            case BINARY -> binary(Byte.toUnsignedInt(value.asBinary().getType()));
            default -> JSON;
        };
    }

    /** A column holds only the bytes, so the subtype is kept by giving each its own column. */
    private static ValueKind binary(int subtype) {
        return new ValueKind(subtype == 0 ? "binary" : "binary" + subtype, ColumnType.BYTES);
    }
}
