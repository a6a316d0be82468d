# A short, true list on the first day, even for models with no declarations.
failOn: high
rules:
  lineage: { required: true }
  pii: { severity: { possible: medium } }
  freshness: { withoutLimit: 35d }
  ownership: { tables: direct }
