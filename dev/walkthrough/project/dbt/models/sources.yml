sources:
  - name: raw
    config:
      loaded_at_field: loaded_at
      freshness:
        error_after: { count: 2, period: day }
    tables:
      - name: customers
        columns:
          - name: email
            config:
              tags: [pii]
      - name: tickets
      - name: cancellations
