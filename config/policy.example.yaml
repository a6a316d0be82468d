extends: default
failOn: high

scope:
  exclude:
    - { platform: mlflow, name: 'scratch_*' }

rules:
  freshness:
    maxAge: 24h
    overrides:
      - { match: { tag: static }, maxAge: never }
  pii:
    labels: [GDPR]
    required: true # its gaps make the verdict unknown

models:
  - match: { group: churn }
    label: snowflake:analytics.churn_features#churned
    inputs: [snowflake:analytics.churn_features]

waivers:
  - rule: pii
    model: { domain: Fraud }
    subject: snowflake:crm.customers#postcode
    reason: Covered by the fraud impact assessment
    by: privacy@example.com
    expires: 2027-03-31
