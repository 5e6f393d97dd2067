package dev.relay.source.tree;

/** Orders with an embed of each kind, and the same documents in plain SQL. No join has a constraint. */
final class Shop {
    static final String SCHEMA = """
            create table customers (id int primary key, name text, email text, ssn text, logins int default 0, bio text);
            alter table customers alter bio set storage external;
            create table orders (id bigint primary key, customer_id int, referrer_id numeric, parent_id int,
                                 status text default 'open', touched int default 0, placed timestamptz default now());
            create table lines (order_id int, n int, product_id int, price numeric(8, 2), void boolean default false,
                                primary key (order_id, n));
            create table notes (id int primary key, order_id int, n int, text text);
            create table products (id int primary key, name text, maker char(8));
            create table makers (code text primary key, country text);
            create table awards (id int primary key, maker text, score float8, jury jsonb, terms jsonb, memo text, views int);
            alter table awards alter memo set storage external;
            create table tags (id int primary key, label text);
            create table order_tags (order_id int, tag_id int);
            alter table order_tags replica identity full;
            create index on notes (n, order_id); create index on order_tags (order_id); create index on orders (parent_id)
            """;

    static final String PIPELINE = """
            shop:
              source:
                type: documents
                url: "$PRIMARY"
                table: orders
                where: status <> 'cart'
                exclude_columns: [touched]
                mask_key: secret
                embed:
                  customer:
                    table: customers
                    match: {customer_id: id}
                    exclude_columns: [logins]
                    mask: {email: hash, ssn: redact}
                  referrer: {table: customers, match: {referrer_id: id}, columns: [name]}
                  followups: {table: orders, match: {id: parent_id}, many: true, columns: [id, status]}
                  lines:
                    table: lines
                    match: {id: order_id}
                    many: true
                    where: not void
                    order_by: [price desc]
                    columns: [n, price]
                    embed:
                      notes: {table: notes, match: {order_id: order_id, n: n}, many: true, columns: [text]}
                      product:
                        table: products
                        match: {product_id: id}
                        embed:
                          made_by:
                            table: makers
                            match: {maker: code}
                            embed:
                              awards:
                                table: awards
                                match: {code: maker}
                                many: true
                                where: terms is not null and memo not like 'draft%'
                                columns: [score, jury]
                                mask: {score: hash, jury: redact}
                  tags:
                    table: tags
                    through: {table: order_tags, match: {id: order_id}}
                    match: {tag_id: id}
                    many: true
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
            """;

    /** HMAC-SHA256 under the key "secret", as RFC 2104 builds it. */
    private static final String HASH = """
            encode(sha256('\\x2f393f2e3928'::bytea || decode(repeat('5c', 58), 'hex')
                || sha256('\\x455355445342'::bytea || decode(repeat('36', 58), 'hex') || convert_to(%s, 'UTF8'))), 'hex')
            """;

    private static final String AWARDS = """
            select coalesce(jsonb_agg(jsonb_build_object(
                       'score', %s, 'jury', case when a.jury is not null then '***' end) order by a.id), '[]')
            from awards a where a.maker = m.code and a.terms is not null and a.memo !~ '^draft'
            """.formatted(HASH.formatted("a.score::text"));

    static final String ORACLE = """
            select jsonb_build_object('id', o.id), to_jsonb(o) - 'touched' || jsonb_build_object(
                'customer', (select to_jsonb(c) - 'logins'
                                    || jsonb_build_object('email', %s, 'ssn', case when c.ssn is not null then '***' end)
                             from customers c where c.id = o.customer_id),
                'referrer', (select jsonb_build_object('name', c.name) from customers c where c.id = o.referrer_id),
                'followups', (select coalesce(jsonb_agg(jsonb_build_object('id', f.id, 'status', f.status) order by f.id), '[]')
                              from orders f where f.parent_id = o.id),
                'lines', (select coalesce(jsonb_agg(jsonb_build_object(
                              'n', l.n, 'price', l.price,
                              'notes', (select coalesce(jsonb_agg(jsonb_build_object('text', t.text) order by t.id), '[]')
                                        from notes t where (t.order_id, t.n) = (l.order_id, l.n)),
                              'product', (select to_jsonb(p) || jsonb_build_object(
                                                     'made_by', (select to_jsonb(m) || jsonb_build_object('awards', (%s))
                                                                 from makers m where m.code = p.maker))
                                          from products p where p.id = l.product_id)) order by l.price desc, l.n), '[]')
                          from lines l where l.order_id = o.id and not l.void),
                'tags', (select coalesce(jsonb_agg(to_jsonb(t) order by t.id), '[]')
                         from order_tags x join tags t on t.id = x.tag_id where x.order_id = o.id))
            from orders o where status <> 'cart'
            """.formatted(HASH.formatted("c.email"), AWARDS);

    /** Order #1 has something at every level, #2 has a line and little else, #3 nothing, and #4 is a cart. */
    private static final String ROWS = """
            insert into customers values (#1, 'Ada', 'ada@example.com', 'ssn-123', 0, repeat('long ', 1000)),
                                         (#2, 'Bo', null, null, 0, null), (#3, 'Unused', null, null, 0, null);
            insert into makers values ('m#1', 'DE');
            insert into awards values (#1, 'm#1', 0, 'null', 'null', 'won'), (#2, 'm#1', 1, null, '{}', repeat('draft', 1000));
            insert into products values (#1, 'Lamp', 'm#1'), (#2, 'Desk', 'm#2');
            insert into orders (id, customer_id, referrer_id, status)
            values (#1, #1, null, 'open'), (#2, #2, #1.00, 'open'), (#3, null, null, 'open'), (#4, #1, null, 'cart');
            insert into lines values (#1, 1, #1, 5, false), (#1, 2, #2, 7.5, false), (#1, 3, #1, 1, true), (#2, 1, #2, 9, false),
                                     (#4, 1, #1, 2, false);
            insert into notes values (#1, #1, 1, 'fragile');
            insert into tags values (#1, 'gift'), (#2, 'rush');
            insert into order_tags values (#1, #1);
            """;

    private Shop() {}

    /** Each # stands for a number that keeps one test's rows apart from another's. */
    static String in(int group, String sql) {
        return sql.replace("#", String.valueOf(group));
    }

    static String rows(int group) {
        return in(group, ROWS);
    }
}
