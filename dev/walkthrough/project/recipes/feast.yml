source:
  type: feast
  config:
    path: feast
