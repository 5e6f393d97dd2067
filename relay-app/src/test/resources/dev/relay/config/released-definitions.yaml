--- # log-changed
source:
  type: "log"
  table: "\"My Shop\".orders"
  key:
  - "k"
  - "j"
  id:
  - "i"
  where: " k > 0 "
  columns:
  - "i"
  - "j"
  - "k"
  - "x"
  exclude_columns:
  - "x"
max_rate: 5000
enrich:
  z:
    query: "select 1 as one,\n       'é' as two"
    match:
      k: "one"
      j: "two"
    table: "Shop.*"
    many: true
    order_by:
    - "two desc"
    - "one"
    missing: "skip"
  a:
    query: "select 1"
    match:
      k: "one"
    missing: "delete"
sinks:
  z:
    type: "mongodb"
    database: "d"
    collection: "c_{schema}"
    where: "k > 2"
    keep: "latest"
    timestamps: "text"
    fencing: false
  a:
    type: "kafka"
    brokers: "k:1,k:2,k:3"
    topic: "t.{k}"
    where: "k > 1"
    value: "k"
    headers:
      z: "k"
      a: "j"
    key_format: "json"
    fencing: false
--- # log-defaults
source:
  type: "log"
  table: "public.defaults"
  key:
  - "k"
enrich:
  e:
    query: "select 1"
    match:
      k: "one"
  f:
    query: "select 1"
    match:
      k: "one"
    many: true
sinks:
  kafka:
    type: "kafka"
    brokers: "k:1"
    topic: "t"
  mongodb:
    type: "mongodb"
    database: "d"
    collection: "{table}"
--- # log-least
source:
  type: "log"
  table: "public.least"
  key:
  - "k"
sinks:
  kafka:
    type: "kafka"
    brokers: "k:1"
    topic: "t"
  mongodb:
    type: "mongodb"
    database: "d"
    collection: "{table}"
--- # tables-changed
source:
  type: "tables"
  include:
  - "A.*"
  - "\"B\".c"
  exclude:
  - "a.b"
  - "a.b"
  cluster_name: "c"
sinks:
  s:
    type: "file"
    format: "mongo"
    path: "/a/b.js"
    database: "d"
    collection: "{db}_{table}"
    where: "op = 'c'"
    timestamps: "text"
    transactions: true
  mongodb:
    type: "mongodb"
    database: "d"
    collection: "{table}"
    transactions: true
--- # tables-defaults
source:
  type: "tables"
  include:
  - "*.*"
sinks:
  file:
    type: "file"
    format: "mongo"
    path: "a.js"
    database: "d"
    collection: "{table}"
--- # tables-least
source:
  type: "tables"
  include:
  - "*.*"
sinks:
  file:
    type: "file"
    format: "mongo"
    path: "a.js"
    database: "d"
    collection: "{table}"
--- # mongodb-changed
source:
  type: "mongodb"
  include:
  - "Shop.*"
  - "a.b.c"
  exclude:
  - "Shop.tmp"
sinks:
  w:
    type: "sql"
    dialect: "mysql"
    where: "table_name <> 'x'"
  f:
    type: "file"
    format: "sql"
    path: "a.sql"
    dialect: "mysql"
    where: "op = 'c'"
--- # mongodb-least
source:
  type: "mongodb"
  include:
  - "*.*"
sinks:
  sql:
    type: "sql"
    dialect: "postgresql"
  file:
    type: "file"
    format: "sql"
    path: "a.sql"
  default:
    type: "file"
    format: "sql"
    path: "b.sql"
