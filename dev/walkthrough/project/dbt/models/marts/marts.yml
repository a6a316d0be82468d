models:
  - name: customer_features
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
  - name: churn_labels
    columns:
      - name: churned
        data_tests: [not_null]
