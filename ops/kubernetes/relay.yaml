# Put your own pipelines here. The addresses come from the Secrets that setup.yaml and workers.yaml name.
# ops/compose/relay.yaml has more examples, and docs/deployment.md#changing-the-file says how to roll out a change.
staging: ${STAGING_URL}
pipelines:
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
