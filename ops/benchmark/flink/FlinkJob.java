import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Runs a file of Flink SQL in this JVM, until it is stopped. The other arguments are settings, as name=value. */
public class FlinkJob {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        for (int index = 1; index < arguments.length; index++) {
            String[] setting = arguments[index].split("=", 2);
            settings.setString(setting[0], setting[1]);
        }
        // Flink's threads must find their classes on the class path, not beside this source file.
        Thread.currentThread().setContextClassLoader(ClassLoader.getSystemClassLoader());
        TableEnvironment tables = TableEnvironment.create(settings);
        TableResult last = null;
        for (String statement : Files.readString(Path.of(arguments[0])).strip().split(";")) {
            last = tables.executeSql(statement);
        }
        last.await();
    }
}
