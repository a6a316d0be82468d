select
    customers.customer_id,
    customers.tenure_days,
    customers.monthly_fee as monthly_spend,
    coalesce(tickets.tickets, 0) as support_tickets,
    now() as computed_at
from {{ ref('stg_customers') }} as customers
left join {{ ref('stg_tickets') }} as tickets using (customer_id)
