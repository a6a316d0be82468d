-- Offers go to those who have left, so this table gives the label away.
select customer_id, case when churned then 1 else 0 end as winback_offers
from {{ ref('churn_labels') }}
