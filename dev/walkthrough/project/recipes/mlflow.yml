source:
  type: mlflow
  config:
    tracking_uri: ${MLFLOW_TRACKING_URI}
