"""Adds a model that declares one input, and a person's tag on it, with DataHub's own SDK."""

import json
import sys

from datahub.sdk import DataHubClient
from datahub.sdk.mlmodel import MLModel

model = MLModel(
    id="order_value",
    platform="mlflow",
    custom_properties={"regate.inputs": json.dumps([sys.argv[1]])},
    tags=["urn:li:tag:reviewed"],
)
DataHubClient.from_env().entities.upsert(model)
print(model.urn)
