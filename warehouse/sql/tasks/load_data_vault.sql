-- Adds to the Data Vault what has changed in bronze. It updates and deletes nothing there.
--
-- It reads bronze and not staging, which keeps an erased fan until its own task has run.
-- An erasure deletes from the work table too, and so waits for a run that has begun.

delete from {{ object('data_vault_events') }};

insert into {{ object('data_vault_events') }} (
    {{ columns_of('int_fan_events_dedup') }}
)
with rows_of_changed_fans as (
    select * from {{ source('bronze', 'fan_interactions') }}
    where id in (select id from {{ object('fan_changes_for_data_vault') }})
)
select * from (
    {{ select_of('int_fan_events_dedup', 'bronze.fan_interactions', 'rows_of_changed_fans') }}
) as events
where is_verified;

{{ insert_new_keys('hub_fan', 'fan_key') }};

{{ insert_new_keys('hub_title', 'title_key') }};

{{ insert_new_keys('link_fan_title', 'fan_title_key') }};

insert into {{ ref('sat_fan_profile') }} (
    {{ columns_of('sat_fan_profile') }}
)
with events_to_load as (
    select * from {{ object('data_vault_events') }}
),

offered as (
    {{ select_of('sat_fan_profile', 'int_fan_events_dedup', 'events_to_load') }}
),

{{ new_states('sat_fan_profile', 'fan_key') }};

insert into {{ ref('sat_fan_contact') }} (
    {{ columns_of('sat_fan_contact') }}
)
with events_to_load as (
    select * from {{ object('data_vault_events') }}
),

offered as (
    {{ select_of('sat_fan_contact', 'int_fan_events_dedup', 'events_to_load') }}
),

{{ new_states('sat_fan_contact', 'fan_key') }};

insert into {{ ref('sat_title_details') }} (
    {{ columns_of('sat_title_details') }}
)
with rows_of_changed_titles as (
    select * from {{ source('bronze', 'title_metadata') }}
    where imdb_id in (select imdb_id from {{ object('title_changes_for_data_vault') }})
),

offered as (
    {{ select_of('sat_title_details', 'bronze.title_metadata', 'rows_of_changed_titles') }}
),

{{ new_states('sat_title_details', 'title_key') }};

insert into {{ ref('snapshot_days') }} (
    {{ columns_of('snapshot_days') }}
)
select * from (
    {{ whole_select_of('snapshot_days') }}
) as offered
where snapshot_date not in (select snapshot_date from {{ ref('snapshot_days') }});
