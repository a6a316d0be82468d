select
    customers.customer_id,
    customers.tenure_days / 30 as months_active,
    customers.monthly_fee * 12 as annual_fee,
    coalesce(tickets.tickets, 0) as tickets_opened,
    coalesce(tickets.tickets, 0) > 3 as needs_agent
from {{ ref('stg_customers') }} as customers
left join {{ ref('stg_tickets') }} as tickets using (customer_id)
