# Every key of the first release: with another value than its default, with its default written out, and left out.
# released-definitions.yaml has what that release recorded for this file. Neither file changes when a key is added.
staging: postgresql://relay:hunter2@staging/relay
max_wal_held: 2GB
max_backlog_age: 1h
pipelines:
  log-changed:
    source: {type: LOG, url: "postgresql://me:hunter2@a/b", table: '"My Shop".Orders', key: [k, j], id: i, where: " k > 0 ",
             columns: [i, j, k, x], exclude_columns: x, subscription_url: "jdbc:postgresql://c/b?password=hunter2"}
    enrich:
      z:
        query: |
          select 1 as one,
                 'é' as two
        match: {k: one, j: two}
        many: yes
        order_by: [two desc, one]
        missing: Skip
        table: " Shop.* "
      a: {query: " select 1 ", match: {k: one}, missing: delete}
    sinks:
      - {type: mongodb, name: z, where: k > 2, url: "mongodb://me:hunter2@m", database: d, collection: "c_{schema}",
         keep: latest, timestamps: TEXT, fencing: off}
      - {type: kafka, name: a, where: k > 1, brokers: ["k:1 , k:2", "k:3"], topic: "t.{k}", value: k, headers: {z: k, a: j},
         key_format: json, fencing: false, properties: {linger.ms: 1, ssl.key.password: hunter2, client.id: }}
    max_rate: 5_000
    max_wal_held: 3GB
    max_backlog_age: 2h
  log-defaults:
    source: {type: log, url: "postgresql://a/b", table: public.defaults, key: k, exclude_columns: [], where: }
    enrich:
      e: {query: select 1, match: {k: one}, many: false, missing: keep}
      f: {query: select 1, match: {k: one}, many: true, order_by: []}
    sinks:
      - {type: kafka, name: kafka, brokers: "k:1", topic: t, headers: {}, key_format: text, fencing: true, properties: {}}
      - {type: mongodb, url: "mongodb://m", database: d, collection: "{table}", keep: events, timestamps: date,
         fencing: true, transactions: false}
  log-least:
    source: {type: log, url: "postgresql://a/b", table: least, key: k}
    enrich: {}
    sinks:
      - {type: kafka, brokers: "k:1", topic: t}
      - {type: mongodb, url: "mongodb://m", database: d}
  tables-changed:
    source: {type: tables, url: "postgresql://a/b", include: [" A.* ", '"B".c'], exclude: [a.b, a.b], cluster_name: c}
    sinks:
      - {type: file, name: s, where: op = 'c', format: mongo, path: /a//b.js, database: d, collection: "{db}_{table}",
         timestamps: text, transactions: true}
      - {type: mongodb, url: "mongodb://m", database: d, transactions: true}
  tables-defaults:
    source: {type: tables, url: "postgresql://a/b", include: ["*.*"], exclude: []}
    sinks: {type: file, format: mongo, path: a.js, database: d, collection: "{table}", timestamps: date, transactions: false}
  tables-least:
    source: {type: tables, url: "postgresql://a/b"}
    sinks: [{type: file, format: mongo, path: a.js, database: d}]
  mongodb-changed:
    source: {type: mongodb, url: "mongodb://me:hunter2@m", include: ["Shop.*", a.b.c], exclude: Shop.tmp}
    sinks:
      - {type: sql, name: w, where: table_name <> 'x', url: "mysql://me:hunter2@w"}
      - {type: file, name: f, where: op = 'c', format: sql, path: a.sql, dialect: mysql}
  mongodb-least:
    source: {type: mongodb, url: "mongodb://m"}
    sinks:
      - {type: sql, url: "postgresql://me:hunter2@w/m"}
      - {type: file, format: sql, path: a.sql}
      - {type: file, name: default, format: sql, path: b.sql, dialect: postgresql}
