{# The key and the load date of a satellite's ghost record. #}
{% macro ghost_key() -%}
'00000000000000000000000000000000'
{%- endmacro %}

{% macro ghost_date() -%}
cast('1900-01-01' as timestamp)
{%- endmacro %}

{# One attribute's part of a hash_diff. No value can pass for NULL, or run into the next. #}
{% macro digest(value) -%}
coalesce(md5(cast({{ value }} as varchar)), '-')
{%- endmacro %}

{# A fan's value as of each event: an event that is silent on it leaves it as it was. #}
{% macro so_far(value) -%}
{{ last_not_null(value) }} over (
    partition by fan_id order by recency desc rows between unbounded preceding and current row
)
{%- endmacro %}

{# The rest is for bronzed's task. This adds the keys that a hub or a link lacks. #}
{% macro insert_new_keys(table, key) -%}
insert into {{ ref(table) }} (
    {{ columns_of(table) }}
)
with events_to_load as (
    select * from {{ object('data_vault_events') }}
)
select * from (
    {{ select_of(table, 'int_fan_events_dedup', 'events_to_load') }}
) as offered
where {{ key }} not in (select {{ key }} from {{ ref(table) }})
{%- endmacro %}

{# After WITH: of the rows that are offered, those that a satellite must add. They are the states
   since its latest row and the current one, each only if it differs from the state before it. #}
{% macro new_states(table, key) -%}
held as (
    select {{ key }}, hash_diff, effective_from
    from {{ ref(table) }}
    where {{ key }} in (select {{ key }} from offered)
    qualify row_number() over (partition by {{ key }} order by load_date desc) = 1
),

candidates as (
    select offered.*, held.hash_diff as held_hash_diff
    from offered
    left join held on offered.{{ key }} = held.{{ key }}
    qualify
        held.hash_diff is null
        or offered.effective_from > held.effective_from
        or row_number() over (partition by offered.{{ key }} order by offered.load_date desc) = 1
)

select
    {{ columns_of(table) }}
from candidates
qualify hash_diff is distinct from coalesce(lag(hash_diff) over (partition by {{ key }} order by load_date), held_hash_diff)
{%- endmacro %}
