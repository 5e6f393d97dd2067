package dev.relay.source.tree;

/** Ads with a seller and photos, and the same documents in plain SQL. */
final class Ads {
    static final String TABLES = """
            create table sellers (id int primary key, name text, iban text);
            create table ads (id int primary key, seller_id int, title text);
            create table photos (id int primary key, ad_id int, url text) partition by range (id);
            create table old_photos partition of photos for values from (0) to (100);
            create table new_photos partition of photos for values from (100) to (1000);
            create index on photos (ad_id);
            insert into sellers values (1, 'Ada', 'DE01'), (2, 'Bo', 'DE02');
            insert into ads values (1, 1, 'Lamp'), (2, 1, 'Desk'), (3, 2, 'Sofa'), (4, null, 'Rug');
            insert into photos values (1, 1, 'a.jpg'), (101, 2, 'b.jpg')
            """;

    static final String PIPELINE = """
            ads:
              source:
                type: documents
                url: "$PRIMARY"
                table: ads
                embed:
                  seller: {table: sellers, match: {seller_id: id}, exclude_columns: [iban]}
                  photos: {table: photos, match: {id: ad_id}, many: true}
              sinks:
                - {type: kafka, brokers: "$BROKERS", topic: $TOPIC}
            """;

    static final String ORACLE = """
            select jsonb_build_object('id', a.id), to_jsonb(a) || jsonb_build_object(
                'seller', (select to_jsonb(s) - 'iban' - 'account' from sellers s where s.id = a.seller_id),
                'photos', (select coalesce(jsonb_agg(to_jsonb(p) order by p.id), '[]') from photos p where p.ad_id = a.id))
            from ads a
            """;

    private Ads() {}
}
