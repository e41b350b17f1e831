-- Each fan's region, tier and preference: a row for each change, and a ghost record.
--
-- kind: task
-- grain: fan_key, load_date

with events as (
    select
        fan_id, event_time, region, loyalty_tier, preference,
        row_number() over (
            partition by fan_id
            order by event_time desc, {{ latest_first() }}
        ) as recency
    from {{ ref('int_fan_events_dedup') }}
    where is_verified and coalesce(region, loyalty_tier, preference) is not null
),

states as (
    select
        fan_id,
        event_time,
        {{ so_far('region') }} as region,
        {{ so_far('loyalty_tier') }} as loyalty_tier,
        {{ so_far('preference') }} as preference
    from events
    qualify row_number() over (partition by fan_id, event_time order by recency) = 1
),

hashed as (
    select
        fan_id, event_time, region, loyalty_tier, preference,
        md5({{ digest('region') }} || {{ digest('loyalty_tier') }} || {{ digest('preference') }}) as hash_diff,
        {{ utc_now() }} as loaded_at,
        row_number() over (partition by fan_id order by event_time) - 1 as place
    from states
),

with_ghost as (
    select
        md5(fan_id) as fan_key, {{ add_microseconds('loaded_at', 'place') }} as load_date,
        'fan_interactions' as record_source, hash_diff, event_time as effective_from,
        region, loyalty_tier, preference
    from hashed
    qualify hash_diff is distinct from lag(hash_diff) over (partition by fan_id order by place)

    union all

    select {{ ghost_key() }}, {{ ghost_date() }}, 'ghost', {{ ghost_key() }}, null, null, null, null
)

select
    fan_key, -- The fan's row in the hub. All zeros in the ghost record.
    load_date, -- When the row was loaded, in UTC. One load's rows of a fan are microseconds apart.
    record_source, -- The source that it came from, or ghost.
    hash_diff, -- The hash of the attributes.
    effective_from, -- The time of the event that began this state, as known at the load.
    region,
    loyalty_tier,
    preference
from with_ghost
