select customer_id, email, current_date - signed_up_on as tenure_days, monthly_fee
from {{ source('raw', 'customers') }}
