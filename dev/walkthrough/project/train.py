"""Trains the shop's models, each as a different team would. None of this code knows of regate."""

import argparse

import mlflow
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

CHURN_INPUTS = ["tenure_days", "monthly_spend", "support_tickets"]


def read(query):
    return pd.read_sql(f"{query} order by customer_id", "postgresql+psycopg:///shop")


def log_table(name):
    frame = read(f"select * from analytics.{name}")
    mlflow.log_input(mlflow.data.from_pandas(frame, name=f"analytics.{name}"), context="training")
    return frame


def fit_and_register(name, frame, inputs, label, signed=True):
    train, test = train_test_split(frame, random_state=0)
    model = LogisticRegression(max_iter=1000).fit(train[inputs].astype(float), train[label])
    mlflow.log_metric("auc", roc_auc_score(test[label], model.predict_proba(test[inputs].astype(float))[:, 1]))
    signature = mlflow.models.infer_signature(train[inputs].astype(float)) if signed else False
    logged = mlflow.sklearn.log_model(model, name="model", signature=signature, pip_requirements=["scikit-learn"])
    return mlflow.register_model(logged.model_uri, name).version


def churn(inputs=CHURN_INPUTS):
    """Logs its tables, and names its label in a parameter."""
    tables = ["customer_features", "churn_labels", *(["retention_offers"] if "winback_offers" in inputs else [])]
    frame, *others = [log_table(table) for table in tables]
    for other in others:
        frame = frame.merge(other, on="customer_id")
    mlflow.log_param("target", "churned")
    return fit_and_register("churn", frame, inputs, "churned")


def support_load():
    """Autolog and nothing else."""
    mlflow.sklearn.autolog(silent=True)
    frame = read("select * from analytics.customer_activity")
    LogisticRegression(max_iter=1000).fit(frame[["months_active", "annual_fee"]].astype(float), frame.needs_agent)
    version = mlflow.register_model(mlflow.last_logged_model().model_uri, "support_load").version
    mlflow.sklearn.autolog(log_models=False, log_post_training_metrics=False, silent=True)
    return version


def upgrade():
    """Logs its table, and says nothing of its label."""
    return fit_and_register("upgrade", log_table("upgrade_history"), ["full_years", "signup_weekday"], "upgraded")


def early_churn():
    """Logs a query over a join."""
    query = """select customer_id, tenure_days, support_tickets, churned
        from analytics.customer_features join analytics.churn_labels using (customer_id)"""
    frame = read(query)
    mlflow.log_input(mlflow.data.from_pandas(frame, source=query, name="early_churn_training"), context="training")
    return fit_and_register("early_churn", frame, ["tenure_days", "support_tickets"], "churned")


def ticket_risk():
    """Learns from an extract in a file."""
    read("select customer_id, months_active, needs_agent from analytics.customer_activity").to_parquet("extract.parquet")
    frame = pd.read_parquet("extract.parquet")
    mlflow.log_input(mlflow.data.from_pandas(frame, source="extract.parquet", name="extract"), context="training")
    return fit_and_register("ticket_risk", frame, ["months_active"], "needs_agent")


def escalation():
    """Has no signature, so autolog's frame is all that names its inputs."""
    frame = log_table("customer_activity")
    mlflow.set_tag("label_col", "needs_agent")
    return fit_and_register("escalation", frame, ["months_active", "annual_fee"], "needs_agent", signed=False)


def train(style, *args):
    mlflow.set_experiment(style.__name__)
    with mlflow.start_run():
        return style(*args)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("inputs", nargs="*", help="train only a new version of churn, on these columns")
inputs = parser.parse_args().inputs

mlflow.sklearn.autolog(log_models=False, log_post_training_metrics=False, silent=True)
if inputs:
    train(churn, inputs)
else:
    for style in [churn, support_load, upgrade, early_churn, ticket_risk, escalation]:
        mlflow.MlflowClient().set_registered_model_alias(style.__name__, "champion", train(style))
    # An experiment that was too good to be true, and a routine retrain after it.
    train(churn, [*CHURN_INPUTS, "winback_offers"])
    train(churn)
