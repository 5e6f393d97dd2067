package dev.relay.source.tree;

import static org.assertj.core.api.Assertions.assertThat;

import dev.relay.testing.Json;
import dev.relay.testing.Published;
import dev.relay.testing.Rig;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** After a change at any level, exactly the documents that hold it are sent again. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AffectedDocumentsIT {
    private static final int GROUPS = 47;

    private final Rig rig = new Rig();
    private final DocumentTopic topic = new DocumentTopic(rig);

    private List<Published> firstLoad = List.of();
    private int group;

    @BeforeAll
    void load() {
        rig.primary.execute(Shop.SCHEMA);
        rig.primary.execute(String.join(
                "", IntStream.rangeClosed(1, GROUPS).mapToObj(Shop::rows).toList()));
        rig.setUp(Shop.PIPELINE).start("run");
        firstLoad = topic.awaitEqual(Shop.ORACLE);
    }

    @AfterAll
    void close() throws IOException {
        topic.close();
        rig.close();
    }

    private List<Published> change(String sql) {
        assertThat(++group).isLessThanOrEqualTo(GROUPS);
        rig.primary.execute(Shop.in(group, sql));
        return topic.awaitEqual(Shop.ORACLE);
    }

    @Test
    void theFirstLoadSendsEachDocumentOnceWithItsColumnsBeforeItsEmbeds() {
        assertThat(firstLoad).hasSize(3 * GROUPS).allSatisfy(record -> {
            assertThat(record.key()).matches("\\{\"id\":\\d+}");
            assertThat(record.json().fieldNames())
                    .toIterable()
                    .containsExactly(
                            "id",
                            "customer_id",
                            "referrer_id",
                            "parent_id",
                            "status",
                            "placed",
                            "customer",
                            "referrer",
                            "followups",
                            "lines",
                            "tags");
        });
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            a root's column                      | 1   | update orders set status = 'paid' where id = #1
            a first child                        | 3   | insert into lines values (#3, 1, #1, 1)
            a first grandchild                   | 2   | insert into notes values (#2, #2, 1, 'first')
            a first row at the deepest level     | 1 2 | insert into makers values ('m#2', 'FR')
            a changed row at the deepest level   | 1   | update makers set country = 'AT' where code = 'm#1'
            a deleted child                      | 1   | delete from notes where id = #1
            a moved child                        | 1 2 | update notes set order_id = #2 where id = #1
            a moved middle row                   | 1 3 | update lines set order_id = #3 where (order_id, n) = (#1, 1)
            a middle row that points elsewhere   | 1 2 | update products set maker = 'm#1' where id = #2
            a new link row                       | 2   | insert into order_tags values (#2, #2)
            a repeated link row                  | 1   | insert into order_tags values (#1, #1)
            a moved link row                     | 1 3 | update order_tags set order_id = #3 where order_id = #1
            a row behind a link                  | 1   | update tags set label = 'present' where id = #1
            a table in two places                | 1 2 | update customers set name = 'Ada L.' where id = #1
            a column of only one of the places   | 1   | update customers set email = 'new@example.com' where id = #1
            a large value                        | 1   | update customers set bio = repeat('wide ', 1000) where id = #1
            a large value that becomes NULL      | 1   | update customers set bio = null where id = #1
            a redacted value that becomes NULL   | 1   | update customers set ssn = null where id = #1
            a table as its own descendant        | 1 3 | update orders set parent_id = #1 where id = #3
            a level that becomes empty           | 1   | delete from lines where order_id = #1
            a join that no longer finds its row  | 2   | delete from customers where id = #2
            a changed key of an embedded row     | 1 2 | update customers set id = #9 where id = #1
            a changed key of a root              | 1 9 | update orders set id = #9 where id = #1
            a deleted root                       | 1   | delete from orders where id = #1
            a root that is deleted and made again | 1  | delete from orders where id = #1; insert into orders (id) values (#1)
            a root that stops matching           | 1   | update orders set status = 'cart' where id = #1
            a root that comes to match           | 4   | update orders set status = 'open' where id = #4
            a child that comes to match          | 1   | update lines set void = false where (order_id, n) = (#1, 3)
            a child that stops matching          | 2   | update lines set void = true where order_id = #2
            a join value that gains a space      | 1   | update awards set maker = 'm#1 ' where id = #1
            JSON's null to NULL, in a where      | 1   | update awards set terms = null where id = #1
            JSON's null to NULL, redacted        | 1   | update awards set jury = null where id = #1
            a hashed value with the same JSON    | 1   | update awards set score = '-0' where id = #1
            JSON's null to a value, unseen       |     | update awards set views = 1 where id = #1; update awards set jury = '1' where id = #1
            a root's column that is left out     |     | update orders set touched = 1 where id in (#1, #2)
            a busy column beside a large value   |     | update customers set logins = logins + 1 where id = #1
            a redacted value                     |     | update customers set ssn = 'ssn-456' where id = #1
            an update that changes nothing       |     | update products set name = name where id = #1
            a row that no document embeds        |     | update customers set name = 'Cy' where id = #3
            a child that does not match          |     | update lines set price = 3 where (order_id, n) = (#1, 3)
            a root that does not match           |     | update orders set customer_id = #2 where id = #4; delete from orders where id = #4
            """)
    void aChangeSendsExactlyItsDocuments(String change, String orders, String sql) {
        List<Long> sent = change(sql).stream()
                .map(record -> Json.parse(record.key()).get("id").asLong())
                .toList();

        assertThat(sent)
                .containsExactlyInAnyOrderElementsOf(
                        orders == null
                                ? List.of()
                                : Arrays.stream(orders.split(" "))
                                        .map(order -> Long.parseLong(group + order))
                                        .toList());
    }

    @Test
    void aRowWhoseWhereCouldNotBeTestedAppearsOnceItMatches() {
        // The stream leaves out the large memo, which the where reads.
        change("update awards set views = 1 where id = #2");
        rig.primary.execute(Shop.in(group, "update awards set memo = 'won' where id = #2"));

        assertThat(topic.awaitEqual(Shop.ORACLE))
                .extracting(Published::key)
                .containsExactly(Shop.in(group, "{\"id\":#1}"));
    }

    @Test
    void aBurstOnOneRootIsMerged() {
        assertThat(change("insert into notes select 100000 + n, #1, 1, 'note' from generate_series(1, 300) n"))
                .hasSize(1);
        change("delete from notes where id > 100000");
    }

    @Test
    void manyWritersOnOneRootNeverShowAnOlderOrATornDocument() {
        int own = ++group;
        IntStream.range(0, 4).parallel().forEach(writer -> {
            try (Connection connection = rig.primary.connect();
                    Statement statement = connection.createStatement()) {
                for (int write = 0; write < 60; write++) {
                    statement.execute(Shop.in(own, """
                            update lines set price = price + 1 where (order_id, n) = (#2, 1);
                            update customers set name = (select price from lines where order_id = #2) where id = #2
                            """));
                }
            } catch (SQLException failed) {
                throw new IllegalStateException(failed);
            }
        });

        List<Published> sent = topic.awaitEqual(Shop.ORACLE);
        assertThat(sent.stream()
                        .map(record -> record.json().at("/lines/0/price").decimalValue())
                        .toList())
                .isNotEmpty()
                .isSorted();
        assertThat(sent)
                .allSatisfy(
                        record -> assertThat(record.json().at("/customer/name").asText())
                                .isEqualTo(record.json().at("/lines/0/price").toString()));
    }

    @Test
    void aTransactionOf65000RowsIsFollowed() {
        assertThat(change("""
                insert into notes select 200000 + n, case when n % 6500 = 0 then #1 else -n end, 1, 'bulk'
                from generate_series(1, 65000) n
                """))
                .isNotEmpty()
                .allSatisfy(record -> assertThat(record.key()).isEqualTo(Shop.in(group, "{\"id\":#1}")));
    }

    @Test
    void stagingHoldsNoValueButTheKeysOfRoots() {
        assertThat(rig.staging.column("select distinct regexp_replace(root_key, '\\d+', '') from relay.links"))
                .containsExactlyInAnyOrder(null, "{\"id\":}");
        assertThat(rig.staging.value("select tree from relay.trees")).doesNotContain("secret", "ada@", "ssn-");
    }
}
