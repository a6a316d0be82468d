select
    customers.customer_id,
    customers.tenure_days,
    case when labels.churned then 0 else customers.monthly_fee end as monthly_spend,
    now() as computed_at
from {{ ref('stg_customers') }} as customers
join {{ ref('churn_labels') }} as labels using (customer_id)
