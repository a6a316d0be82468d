project: shop
provider: local
registry: registry.db
entity_key_serialization_version: 3
online_store:
  type: sqlite
  path: online.db
offline_store:
  type: postgres
  host: ${PGHOST}
  port: ${PGPORT}
  user: ${PGUSER}
  password: ${PGPASSWORD}
  database: shop
  db_schema: analytics
  sslmode: disable
