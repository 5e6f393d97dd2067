package dev.relay.encoding.avro;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.temporal.ChronoUnit.MICROS;
import static java.util.Objects.requireNonNullElse;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonValueWriter;
import dev.relay.encoding.model.ValueWriter;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.jspecify.annotations.Nullable;

/** Turns one Avro message into JSON. */
final class AvroReader {
    private final BinaryDecoder in;
    private final ValueWriter out = new JsonValueWriter();
    private final boolean forPeople;

    /** Each byte of a string and each item of a list takes at least a byte, so a damaged length is soon found out. */
    private long bytesLeft;

    private AvroReader(byte[] message, boolean forPeople) {
        this.bytesLeft = (long) message.length - AvroWriter.HEADER_BYTES;
        this.in = DecoderFactory.get().binaryDecoder(message, AvroWriter.HEADER_BYTES, (int) bytesLeft, null);
        this.forPeople = forPeople;
    }

    /** Null if the message is not of the type. {@code forPeople} shows decimals, dates and times as text. */
    static byte @Nullable [] toJson(AvroType type, byte[] message, boolean forPeople) {
        AvroReader reader = new AvroReader(message, forPeople);
        try {
            reader.out.begin();
            reader.copy(type);
            return reader.in.isEnd() ? reader.out.finish() : null;
        } catch (IOException | AvroRuntimeException | UnsupportedOperationException damaged) {
            return null;
        }
    }

    private void copy(AvroType type) throws IOException {
        DataType plain = type.plain();
        if (type.nullBranch() != AvroType.REQUIRED && in.readIndex() == type.nullBranch()) {
            out.writeNull(plain);
            return;
        }
        String logical = forPeople ? requireNonNullElse(type.schema().getProp("logicalType"), "") : "";
        switch (plain.kind()) {
            case BOOLEAN -> out.writeBoolean(plain, in.readBoolean());
            case INT16, INT32, INT64 -> number(plain, logical, in.readLong());
            case FLOAT32 -> out.writeFloat(plain, in.readFloat());
            case FLOAT64 -> out.writeDouble(plain, in.readDouble());
            case STRING -> {
                byte[] utf8 = data();
                out.writeString(plain, utf8, 0, utf8.length);
            }
            case BYTES -> {
                if (logical.equals("decimal")) {
                    int scale = (int) type.schema().getObjectProp("scale");
                    out.writeString(plain, new BigDecimal(new BigInteger(data()), scale).toPlainString());
                } else {
                    out.writeBytes(plain, data());
                }
            }
            case STRUCT -> {
                out.start(plain, plain.fields().size());
                for (int index = 0; index < plain.fields().size(); index++) {
                    out.field(plain.fields().get(index));
                    copy(type.children().get(index));
                }
                out.end(plain);
            }
            case ARRAY, MAP -> items(type);
        }
    }

    private void number(DataType plain, String logical, long value) {
        Object moment = switch (logical) {
            case "date" -> LocalDate.ofEpochDay(value);
            case "time-micros" -> LocalTime.MIDNIGHT.plus(value, MICROS);
            case "timestamp-micros" -> Instant.EPOCH.plus(value, MICROS);
            case "local-timestamp-micros" -> LocalDateTime.ofInstant(Instant.EPOCH.plus(value, MICROS), ZoneOffset.UTC);
            default -> null;
        };
        if (moment == null) {
            out.writeLong(plain, value);
        } else {
            out.writeString(plain, moment.toString());
        }
    }

    /** Arrays and maps are both written as blocks of items. */
    private void items(AvroType type) throws IOException {
        out.start(type.plain(), 0);
        for (long block = in.readArrayStart(); block > 0; block = in.arrayNext()) {
            for (int left = spend(block); left > 0; left--) {
                if (type.plain().kind() == DataType.Kind.MAP) {
                    out.entry(new String(data(), UTF_8));
                } else {
                    out.element();
                }
                copy(type.children().get(0));
            }
        }
        out.end(type.plain());
    }

    private byte[] data() throws IOException {
        byte[] data = new byte[spend(in.readLong())];
        in.readFixed(data);
        return data;
    }

    private int spend(long count) throws IOException {
        if (count < 0 || count > bytesLeft) {
            throw new IOException("longer than the message");
        }
        bytesLeft -= count;
        return (int) count;
    }
}
