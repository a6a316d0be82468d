from feast import Entity, FeatureView, Field, ValueType
from feast.infra.offline_stores.contrib.postgres_offline_store.postgres_source import PostgreSQLSource
from feast.types import Float64, Int64

customer = Entity(name="customer", join_keys=["customer_id"], value_type=ValueType.INT64)

customer_features = FeatureView(
    name="customer_features",
    entities=[customer],
    schema=[
        Field(name="tenure_days", dtype=Int64),
        Field(name="monthly_spend", dtype=Float64),
        Field(name="support_tickets", dtype=Int64),
    ],
    source=PostgreSQLSource(table="analytics.customer_features", timestamp_field="computed_at"),
)
