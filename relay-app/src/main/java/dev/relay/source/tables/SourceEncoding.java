package dev.relay.source.tables;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.relay.event.Column;
import dev.relay.postgres.Database;
import dev.relay.postgres.Sql;
import dev.relay.source.slot.Message;
import dev.relay.source.slot.Tuple;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a primary's text becomes UTF-8. The server converts it, unless its encoding lets it store bytes that are no text:
 * it would then end the whole stream at the first such row. Those bytes are fetched as they are and converted here.
 *
 * @param sent the encoding that the server is asked to send, as SQL names it
 */
record SourceEncoding(String sent, Charset charset) {
    static final SourceEncoding CONVERTED_BY_SERVER = new SourceEncoding("UTF8", UTF_8);

    static SourceEncoding of(Database primary) {
        String name = primary.one("show server_encoding", String.class);
        if (name.matches("WIN(125.|874)")) {
            return new SourceEncoding(name, Charset.forName(name.replace("WIN", "windows-")));
        }
        return name.equals("SQL_ASCII") ? new SourceEncoding(name, UTF_8) : CONVERTED_BY_SERVER;
    }

    boolean isRaw() {
        return !sent.equals("UTF8");
    }

    /** A byte that is no text becomes U+FFFD and its two hex digits, so that different keys stay different. */
    Tuple toUtf8(Tuple row) {
        return isRaw() ? row.map(bytes -> decode(bytes).getBytes(UTF_8)) : row;
    }

    Message.Row toUtf8(Message.Row row) {
        return isRaw()
                ? new Message.Row(
                        row.op(),
                        row.relation(),
                        row.before() == null ? null : toUtf8(row.before()),
                        row.after() == null ? null : toUtf8(row.after()))
                : row;
    }

    private String decode(byte[] bytes) {
        CharsetDecoder decoder = charset.newDecoder();
        ByteBuffer in = ByteBuffer.wrap(bytes);
        CharBuffer out = CharBuffer.allocate(3 * bytes.length);
        while (decoder.decode(in, out, true).isError()) {
            out.put('\uFFFD').put(HexFormat.of().withUpperCase().toHexDigits(in.get()));
        }
        return out.flip().toString();
    }

    /** Null unless one of the row's values is no text. */
    @Nullable
    String rejection(Tuple row, List<Column> columns) {
        for (int column = 0; isRaw() && column < columns.size(); column++) {
            if (!row.isNull(column) && !isText(row.bytes(column))) {
                return "the column " + columns.get(column).name() + " has bytes that are not " + charset
                        + " text, which a primary with the encoding " + sent
                        + " lets in. Update the row with valid text, which clears this dead letter";
            }
        }
        return null;
    }

    private boolean isText(byte[] bytes) {
        return Arrays.equals(new String(bytes, charset).getBytes(charset), bytes);
    }

    /** A value as it was sent, as an SQL string. */
    String literal(byte[] bytes) {
        return isRaw()
                ? "E'" + HexFormat.of().withPrefix("\\x").formatHex(bytes) + "'"
                : Sql.literal(new String(bytes, UTF_8));
    }
}
