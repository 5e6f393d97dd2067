# To try a change, edit this file and run `docker compose run --rm setup`. The processes need no restart.
staging: ${STAGING_URL}
pipelines:
  # An event for each row that is inserted into the log, with its ad. See docs/events.md.
  ad-events:
    source:
      type: log
      url: ${PRIMARY_URL}
      table: public.action_states
      key: [ad_id]
    enrich:
      ad:
        query: select id, subject, price from ads
        match: {ad_id: id}
    sinks:
      - type: kafka
        brokers: kafka:9092
        topic: ad-events
        exactly_once: true

  # A document for each ad, sent again when the ad, its seller or one of its images changes. See docs/documents.md.
  ads:
    source:
      type: documents
      url: ${PRIMARY_URL}
      table: public.ads
      embed:
        seller: {table: accounts, match: {account_id: id}, columns: [id, name]}
        images: {table: ad_images, match: {id: ad_id}, many: true, columns: [url]}
    sinks:
      - type: kafka
        brokers: kafka:9092
        topic: ads

  # Whole tables, as Debezium would send them, but with no e-mail address in the clear. See docs/masking.md.
  shop:
    source:
      type: tables
      url: ${PRIMARY_URL}
      include: [public.accounts, public.ads]
      mask_key: ${MASK_KEY}
      tables:
        public.accounts:
          mask: {email: hash}
    sinks:
      - type: kafka
        brokers: kafka:9092
        format: debezium
        debezium: {topic.prefix: shop, decimal.handling.mode: string}
