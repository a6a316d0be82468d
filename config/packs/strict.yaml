# Nothing is assumed: any gap makes the verdict unknown.
extends: default
requireAllRules: true
rules:
  lineage: { requireNamedSources: true }
  pii: { severity: { possible: high } }
  freshness: { withoutLimit: gap }
  ownership: { tables: all }
