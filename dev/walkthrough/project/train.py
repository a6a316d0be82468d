"""Trains the churn model on the warehouse's tables, and registers it as a new version in MLflow."""

import argparse
import json

import mlflow
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

FEATURES = "shop.analytics.customer_features"
LABELS = "shop.analytics.churn_labels"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("columns", nargs="+", help=f"the columns of {FEATURES} to learn from")
parser.add_argument("--serve", action="store_true", help="make this version the champion")
args = parser.parse_args()

mlflow.set_experiment("churn")
with mlflow.start_run():
    query = f"select {', '.join(args.columns)}, churned from {FEATURES} join {LABELS} using (customer_id) order by customer_id"
    frame = pd.read_sql(query, "postgresql+psycopg:///shop").astype(float)
    mlflow.log_input(mlflow.data.from_pandas(frame, name="churn_training", targets="churned"), context="training")

    train, test = train_test_split(frame, random_state=0)
    model = LogisticRegression(max_iter=1000).fit(train[args.columns], train.churned)
    mlflow.log_metric("auc", roc_auc_score(test.churned, model.predict_proba(test[args.columns])[:, 1]))
    logged = mlflow.sklearn.log_model(model, name="model", pip_requirements=["scikit-learn"])

# All that regate asks of training code: which columns the model reads, and which one it predicts.
tags = {
    "regate.inputs": json.dumps([f"postgres:{FEATURES}#{column}" for column in args.columns]),
    "regate.label": f"postgres:{LABELS}#churned",
}
version = mlflow.register_model(logged.model_uri, "churn", tags=tags).version
if args.serve:
    client = mlflow.MlflowClient()
    client.set_registered_model_alias("churn", "champion", version)
    # The alias does not reach DataHub, and a tag does.
    client.set_model_version_tag("churn", version, "regate.serving", "true")
