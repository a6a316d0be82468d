# A short, true list on the first day, even for models with no declarations.
# leakage is required too for a model with a declared label, unless a policy says otherwise.
failOn: high
rules:
  lineage: { required: true }
  pii: { severity: { possible: medium } }
  freshness: { withoutLimit: 35d }
  ownership: { tables: direct }
