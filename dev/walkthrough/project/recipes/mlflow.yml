pipeline_name: mlflow
source:
  type: mlflow
  config:
    tracking_uri: ${MLFLOW_TRACKING_URI}
    stateful_ingestion: { enabled: true }
