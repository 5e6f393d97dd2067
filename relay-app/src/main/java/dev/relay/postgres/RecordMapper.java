package dev.relay.postgres;

import java.lang.reflect.Constructor;
import java.lang.reflect.RecordComponent;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.PrimitiveIterator;
import java.util.stream.IntStream;
import org.jdbi.v3.core.mapper.RowMapper;
import org.jdbi.v3.core.statement.StatementContext;

/** Fills a record's components from a row's columns, in order. A component that is a record takes as many as it has. */
public record RecordMapper<T>(Class<T> type) implements RowMapper<T> {
    @Override
    public T map(ResultSet row, StatementContext context) throws SQLException {
        return read(type, row, IntStream.iterate(1, last -> last + 1).iterator(), context);
    }

    private static <R> R read(Class<R> record, ResultSet row, PrimitiveIterator.OfInt columns, StatementContext context)
            throws SQLException {
        RecordComponent[] components = record.getRecordComponents();
        Class<?>[] types = new Class<?>[components.length];
        Object[] values = new Object[components.length];
        for (int index = 0; index < values.length; index++) {
            types[index] = components[index].getType();
            values[index] = types[index].isRecord()
                    ? read(types[index], row, columns, context)
                    : context.findColumnMapperFor(components[index].getGenericType())
                            .orElseThrow()
                            .map(row, columns.nextInt(), context);
        }
        try {
            Constructor<R> constructor = record.getDeclaredConstructor(types);
            constructor.setAccessible(true);
            return constructor.newInstance(values);
        } catch (ReflectiveOperationException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
