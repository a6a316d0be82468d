select customer_id, tenure_days / 365 as full_years, tenure_days % 7 as signup_weekday, monthly_fee > 60 as upgraded
from {{ ref('stg_customers') }}
