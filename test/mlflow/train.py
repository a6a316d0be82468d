"""Registers two versions with MLflow's own client: one as autolog leaves it, and one with its data logged."""

import sys

import mlflow
import pandas as pd
from sklearn.linear_model import LogisticRegression

name = sys.argv[1]
frame = pd.DataFrame({"customer_id": range(20), "spend": [1.0, 2.0] * 10, "visits": [0.5] * 20, "churned": [0, 1] * 10})
inputs = frame[["spend", "visits"]]

mlflow.sklearn.autolog(log_models=False, silent=True)
for is_described in (False, True):
    with mlflow.start_run():
        model = LogisticRegression().fit(inputs, frame.churned)
        if is_described:
            query = "select * from analytics.features where note <> 'a secret'"
            mlflow.log_input(mlflow.data.from_pandas(frame, source=query, name="q", targets="churned"), "training")
            mlflow.log_params({"target": "churned", "password": "a secret"})
        signature = mlflow.models.infer_signature(inputs[["spend"]]) if is_described else False
        logged = mlflow.sklearn.log_model(model, name="model", signature=signature, pip_requirements=[])
    mlflow.register_model(logged.model_uri, name)
mlflow.MlflowClient().set_registered_model_alias(name, "champion", 1)
