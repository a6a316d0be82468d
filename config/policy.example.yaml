# yaml-language-server: $schema=policy.schema.json
extends: default
failOn: high

scope:
  exclude:
    - { platform: mlflow, name: 'scratch_*' }

rules:
  pii:
    labels: [GDPR]
    overrides:
      - { model: { tag: tier-1 }, required: true, severity: { possible: high } }
  schema-drift: { required: true } # its gaps make the verdict unknown
  freshness:
    maxAge: 24h
    overrides:
      - { match: { tag: static }, maxAge: never }
  performance:
    metrics:
      auc: { better: higher, tolerance: 0.01, min: 0.7 }

customRules:
  - { id: no-scraped-data, forbid: { label: scraped }, severity: critical }
  - { id: tiered, require: { tag: 'tier-*' }, severity: low }
  - { id: production-only, module: rule.example.mjs, options: { environment: PROD } }

models:
  - match: { group: churn }
    label: snowflake:analytics.churn_features#churned
    inputs: [snowflake:analytics.churn_features]
    deployment: { EnableCapture: true }

aliases:
  - { from: 'snowflake:*', to: 'snowflake:analytics.*' } # Feast names Snowflake tables without their database

writeBack:
  entityTypes: [mlModel, dataset]

waivers:
  - rule: pii
    model: { domain: Fraud }
    subject: snowflake:crm.customers#postcode
    reason: Covered by the fraud impact assessment
    by: privacy@example.com
    expires: 2027-03-31
