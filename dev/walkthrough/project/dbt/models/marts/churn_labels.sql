select customers.customer_id, cancellations.cancelled_on is not null as churned
from {{ ref('stg_customers') }} as customers
left join {{ source('raw', 'cancellations') }} as cancellations using (customer_id)
