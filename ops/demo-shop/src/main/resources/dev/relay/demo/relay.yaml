staging: "%s"
pipelines:
  ad-events:
    source:
      type: log
      url: "%s"
      table: public.action_states
      key: [ad_id]
    enrich:
      ad:
        query: select ads.id, subject, price, name as seller from ads join accounts on accounts.id = account_id
        match: {ad_id: id}
      images:
        query: select ad_id, position, url from ad_images
        match: {ad_id: ad_id}
        many: true
        order_by: [position]
    sinks:
      - type: kafka
        brokers: "%s"
        topic: ad-events
  ads:
    source:
      type: documents
      url: "%2$s"
      table: public.ads
      embed:
        seller: {table: accounts, match: {account_id: id}, columns: [name]}
        images: {table: ad_images, match: {id: ad_id}, many: true, columns: [url]}
    sinks:
      - type: kafka
        brokers: "%3$s"
        topic: ads
