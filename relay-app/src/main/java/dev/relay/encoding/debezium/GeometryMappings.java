package dev.relay.encoding.debezium;

import static dev.relay.encoding.model.DataType.Kind.BYTES;
import static dev.relay.encoding.model.DataType.Kind.FLOAT64;
import static dev.relay.encoding.model.DataType.Kind.INT32;
import static dev.relay.encoding.model.DataType.Kind.STRING;
import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.DataType.Field;
import dev.relay.encoding.model.ValueWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's geometric types and PostGIS's, mostly as well-known binary (WKB). */
final class GeometryMappings {
    private static final Pattern COORDINATE = Pattern.compile("[^()\\[\\]{}<>,]+");
    private static final int WKB_POINT = 1;
    private static final int WKB_LINE_STRING = 2;
    private static final int WKB_POLYGON = 3;
    private static final int HAS_SRID = 0x20000000;

    /** An empty collection. */
    private static final String NO_GEOMETRY = "010700000000000000";

    private static final Field WKB = new Field("wkb", DataType.of(BYTES));
    private static final Field SRID = new Field("srid", DataType.of(INT32).optional(true));
    private static final Field EXTENSIONS =
            new Field("extensions", DataType.map(DataType.of(STRING)).optional(true));

    private static final DataType POINT_TYPE = type(
            "Point",
            1,
            "Geometry (POINT)",
            number("x"),
            number("y"),
            new Field("wkb", WKB.type().optional(true)),
            SRID);
    private static final DataType GEOMETRY_TYPE =
            type("Geometry", 2, "Geometry", WKB, SRID, EXTENSIONS).optional(true);

    static final TypeMapping POINT = TypeMapping.of(POINT_TYPE, "0,0", (text, type, out) -> {
        double[] point = coordinates(text);
        writePoint(point[0], point[1], type, out);
    });

    static final TypeMapping LINE = TypeMapping.of(
            type("Line", 1, "Geometry (LINE)", number("a"), number("b"), number("c"))
                    .optional(true),
            "0,1,0",
            (text, type, out) -> {
                out.start(type, 3);
                writeNumbers(type.fields(), coordinates(text), out);
                out.end(type);
            });

    static final TypeMapping CIRCLE = TypeMapping.of(
            type("Circle", 1, "Geometry (CIRCLE)", new Field("center", POINT_TYPE), number("radius"))
                    .optional(true),
            "0,0,0",
            (text, type, out) -> {
                double[] circle = coordinates(text);
                out.start(type, 2);
                out.field(type.fields().get(0));
                writePoint(circle[0], circle[1], POINT_TYPE, out);
                writeNumbers(type.fields().subList(1, 2), new double[] {circle[2]}, out);
                out.end(type);
            });

    static final TypeMapping BOX = shape(
            "box",
            "0,0,1,1",
            at -> polygon(new double[] {at[0], at[1], at[0], at[3], at[2], at[3], at[2], at[1], at[0], at[1]}));
    static final TypeMapping SEGMENT = shape("lseg", "0,0,1,0", GeometryMappings::lineString);
    static final TypeMapping PATH = shape("path", "0,0,1,0", GeometryMappings::lineString);
    static final TypeMapping POLYGON = shape("polygon", "0,0,1,0,0,1", at -> polygon(closed(at)));

    static final TypeMapping GEOMETRY = postgis(GEOMETRY_TYPE);
    static final TypeMapping GEOGRAPHY = postgis(type("Geography", 1, "Geography", WKB, SRID));

    private GeometryMappings() {}

    private static Field number(String name) {
        return new Field(name, DataType.of(FLOAT64));
    }

    private static DataType type(String name, int version, String doc, Field... fields) {
        return DataType.struct("", List.of(fields))
                .named("io.debezium.data.geometry." + name, version)
                .withDoc(doc);
    }

    static double[] coordinates(String text) {
        return COORDINATE
                .matcher(text)
                .results()
                .mapToDouble(found -> Double.parseDouble(found.group()))
                .toArray();
    }

    private static void writeNumbers(List<Field> fields, double[] numbers, ValueWriter out) {
        for (int index = 0; index < numbers.length; index++) {
            out.field(fields.get(index));
            out.writeDouble(fields.get(index).type(), numbers[index]);
        }
    }

    private static void writePoint(double x, double y, DataType type, ValueWriter out) {
        double[] point = {x, y};
        out.start(type, 4);
        writeNumbers(type.fields(), point, out);
        writeWkb(type.fields().get(2), wkb(point, WKB_POINT), null, out);
        out.end(type);
    }

    private static TypeMapping shape(String name, String zero, Function<double[], byte[]> wkb) {
        return TypeMapping.of(GEOMETRY_TYPE, zero, (text, type, out) -> {
            Map<String, String> extensions = new LinkedHashMap<>(Map.of("type", name));
            if (name.equals("path") && !text.equals(zero)) {
                extensions.put("closed", Boolean.toString(text.startsWith("(")));
            }
            out.start(type, 3);
            writeWkb(WKB, wkb.apply(coordinates(text)), null, out);
            out.field(EXTENSIONS);
            out.start(EXTENSIONS.type(), extensions.size());
            extensions.forEach((key, value) -> {
                out.entry(key);
                out.writeString(requireNonNull(EXTENSIONS.type().element()), value);
            });
            out.end(EXTENSIONS.type());
            out.end(type);
        });
    }

    /** PostGIS writes extended WKB in hex, in which a flag of the type says that an SRID follows. */
    private static TypeMapping postgis(DataType struct) {
        return TypeMapping.of(struct, NO_GEOMETRY, (text, type, out) -> {
            byte[] bytes = HexFormat.of().parseHex(text);
            ByteBuffer wkb =
                    ByteBuffer.wrap(bytes).order(bytes[0] == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
            out.start(type, type.fields().size());
            writeWkb(WKB, bytes, (wkb.getInt(1) & HAS_SRID) == 0 ? null : wkb.getInt(5), out);
            if (type.fields().contains(EXTENSIONS)) {
                out.field(EXTENSIONS);
                out.writeNull(EXTENSIONS.type());
            }
            out.end(type);
        });
    }

    private static void writeWkb(Field field, byte[] wkb, @Nullable Integer srid, ValueWriter out) {
        out.field(field);
        out.writeBytes(field.type(), wkb);
        out.field(SRID);
        if (srid == null) {
            out.writeNull(SRID.type());
        } else {
            out.writeLong(SRID.type(), srid);
        }
    }

    private static double[] closed(double[] ring) {
        int end = ring.length;
        if (ring[0] == ring[end - 2] && ring[1] == ring[end - 1]) {
            return ring;
        }
        double[] closed = Arrays.copyOf(ring, end + 2);
        System.arraycopy(ring, 0, closed, end, 2);
        return closed;
    }

    private static byte[] lineString(double[] points) {
        return wkb(points, WKB_LINE_STRING, points.length / 2);
    }

    private static byte[] polygon(double[] ring) {
        return wkb(ring, WKB_POLYGON, 1, ring.length / 2);
    }

    /** The header is the type, then the counts that it needs. */
    private static byte[] wkb(double[] coordinates, int... header) {
        ByteBuffer wkb = ByteBuffer.allocate(1 + Integer.BYTES * header.length + Double.BYTES * coordinates.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put((byte) 1);
        Arrays.stream(header).forEach(wkb::putInt);
        Arrays.stream(coordinates).forEach(wkb::putDouble);
        return wkb.array();
    }
}
