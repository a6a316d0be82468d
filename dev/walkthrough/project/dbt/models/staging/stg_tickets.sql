-- Not count(*), for which DataHub records no column lineage.
select customer_id, count(ticket_id) as tickets
from {{ source('raw', 'tickets') }}
group by customer_id
