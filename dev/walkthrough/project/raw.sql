-- What a loader would have put in the warehouse. The customers are synthetic, and the same on every run.
select setseed(0.42);
create schema raw;

create table raw.customers as
select id as customer_id,
       'customer' || id || '@example.com' as email,
       current_date - (30 + random() * 1400)::int as signed_up_on,
       round((10 + random() * 90)::numeric, 2) as monthly_fee,
       now() as loaded_at
from generate_series(1, 2000) as id;

create table raw.tickets as
select row_number() over () as ticket_id, customer_id, now() as loaded_at
from raw.customers, generate_series(1, customer_id % 6);

create table raw.cancellations as
select customer_id, current_date - customer_id % 28 as cancelled_on, now() as loaded_at
from raw.customers
where customer_id % 6 * 0.5 + monthly_fee / 60 - (current_date - signed_up_on) / 1000.0 + random() * 2 > 3;
