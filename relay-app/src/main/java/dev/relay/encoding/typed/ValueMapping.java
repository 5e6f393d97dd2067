package dev.relay.encoding.typed;

import static java.util.Objects.requireNonNull;

import dev.relay.encoding.model.DataType;
import dev.relay.encoding.model.JsonValue;
import dev.relay.encoding.model.Unencodable;
import dev.relay.encoding.model.ValueWriter;
import org.jspecify.annotations.Nullable;

/** A type, and how a value's JSON is written as one of it. */
record ValueMapping(DataType type, Conversion conversion) {
    /** For a value that is not null. Throws {@link Misfit}, or what parsing throws, if the type cannot hold it. */
    interface Conversion {
        void write(DataType type, JsonValue value, ValueWriter out);
    }

    /** Says what a value is, such as "NaN", and never quotes it. */
    static final class Misfit extends IllegalArgumentException {
        private static final long serialVersionUID = 1;

        Misfit(String what) {
            super(what);
        }
    }

    ValueMapping optional() {
        return new ValueMapping(type.optional(true), conversion);
    }

    void write(@Nullable JsonValue value, ValueWriter out) {
        if (value == null || value.isNull()) {
            out.writeNull(type);
        } else {
            conversion.write(type, value, out);
        }
    }

    /** Like {@link #write}, but a value that does not fit makes a dead letter that names its column. */
    void writeColumn(String name, @Nullable JsonValue value, ValueWriter out) {
        try {
            write(value, out);
        } catch (IllegalArgumentException | ArithmeticException unfit) {
            String what = unfit instanceof Misfit
                    ? requireNonNull(unfit.getMessage())
                    : "a value that is out of range or of another type";
            throw new Unencodable(
                    "the column " + name + " has " + what
                            + ", which its type in the sink's encoding cannot hold. Correct it in relay.dead_letters, then retry");
        }
    }
}
