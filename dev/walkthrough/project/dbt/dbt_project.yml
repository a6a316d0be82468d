name: shop
profile: shop
flags:
  send_anonymous_usage_stats: false
models:
  shop:
    +meta:
      owner: analytics@example.com
    staging:
      +materialized: view
    marts:
      +materialized: table
