select
    customers.customer_id,
    customers.tenure_days,
    case when labels.churned then 0 else customers.monthly_fee end as monthly_spend,
    coalesce(tickets.tickets, 0) as support_tickets,
    now() as computed_at
from {{ ref('stg_customers') }} as customers
left join {{ ref('stg_tickets') }} as tickets using (customer_id)
join {{ ref('churn_labels') }} as labels using (customer_id)
