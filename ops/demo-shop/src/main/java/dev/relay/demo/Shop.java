package dev.relay.demo;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** The shop's application, which knows nothing of Relay. Its transactions commit out of id order. */
final class Shop {
    record LogRow(long stateId, long adId, String action, String state) {}

    private static final List<String> SUBJECTS =
            List.of("Road bike", "Oak table", "Espresso machine", "Child seat", "Desk lamp", "Bar stools");

    private static final String PLACE_AD = """
            with ad as (insert into ads (account_id, subject, price) values (?, ?, ?) returning id),
                 images as (insert into ad_images
                            select id, n, format('/img/%s-%s.jpg', id, n) from ad, generate_series(1, ?) n)
            select id from ad""";

    private static final String LOG =
            "insert into action_states (ad_id, action, state) values (?, ?, ?) returning state_id";

    private final Site site;
    private final List<LogRow> committed = new ArrayList<>();
    private int rounds;

    Shop(Site site) {
        this.site = site;
    }

    /** In commit order. */
    List<LogRow> committed() {
        return List.copyOf(committed);
    }

    /** Each trade has connections of its own, so one that fails leaves nothing behind for the next. */
    void trade() throws SQLException {
        try (Connection quick = site.connectToShop();
                Connection slow = site.connectToShop()) {
            quick.setAutoCommit(false);
            slow.setAutoCommit(false);
            trade(quick, slow);
        }
    }

    /** An ad is placed and reviewed. The review takes its id first, but the seller's edit commits before it. */
    private void trade(Connection quick, Connection slow) throws SQLException {
        String subject = SUBJECTS.get(rounds % SUBJECTS.size());
        long ad = insert(quick, PLACE_AD, rounds % 3 + 1, subject, 40 + rounds * 35 % 300, (rounds + 1) % 3);
        commit(quick, log(quick, ad, "new", "pending"));

        LogRow review = log(slow, ad, "new", rounds % 4 == 3 ? "refused" : "accepted");
        commit(quick, log(quick, ad, "edit", "pending"));
        commit(slow, review);
        rounds++;
    }

    private static LogRow log(Connection connection, long ad, String action, String state) throws SQLException {
        return new LogRow(insert(connection, LOG, ad, action, state), ad, action, state);
    }

    private void commit(Connection connection, LogRow row) throws SQLException {
        connection.commit();
        boolean overtaken =
                !committed.isEmpty() && committed.get(committed.size() - 1).stateId() > row.stateId();
        committed.add(row);
        System.out.printf(
                "row in     state_id %d  ad_id %d  %s, %s%s%n",
                row.stateId(),
                row.adId(),
                row.action(),
                row.state(),
                overtaken ? "  (committed after a higher id)" : "");
    }

    private static long insert(Connection connection, String sql, Object... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setObject(i + 1, values[i]);
            }
            try (ResultSet id = statement.executeQuery()) {
                id.next();
                return id.getLong(1);
            }
        }
    }
}
