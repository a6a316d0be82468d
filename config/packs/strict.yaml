# Nothing is assumed: any gap makes the verdict unknown.
extends: default
rules:
  lineage: { requireNamedSources: true }
  pii: { required: true, severity: { possible: high } }
  freshness: { required: true, withoutLimit: gap }
  ownership: { required: true, tables: all }
  deprecation: { required: true }
