source:
  type: postgres
  config:
    host_port: ${PGHOST}:${PGPORT}
    username: ${PGUSER}
    password: ${PGPASSWORD}
    database: shop
