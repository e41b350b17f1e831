{# The limits and weights of identity resolution. packs/studio/docs/identity.md has the rules. #}

{# An address or a number that more accounts than this have given is shared. #}
{% macro most_accounts() -%}
3
{%- endmacro %}

{# An account with more addresses than this, or more numbers, gives other people's: a clerk's, say. #}
{% macro most_contacts() -%}
3
{%- endmacro %}

{# A session that lasts longer is a device or a placeholder, and not one person's visit. #}
{% macro longest_session_seconds() -%}
86400
{%- endmacro %}

{# The resolved_fan_key of the guests' events that nothing ties to one fan. #}
{% macro unresolved() -%}
'unresolved'
{%- endmacro %}

{# The figures rank the kinds of evidence. They are not measured probabilities. #}
{% macro confidence_of(evidence) -%}
cast(case {{ evidence }}
    when 'account' then 1
    when 'email and phone' then 0.99
    when 'email' then 0.9
    when 'phone' then 0.7
    when 'paired contact' then 0.6
    when 'session' then 0.5
end as decimal(3, 2))
{%- endmacro %}

{# What people type before the @ to get past a form. #}
{% macro placeholder_names() -%}
'none', 'no', 'na', 'n/a', 'null', 'unknown', 'noemail', 'no-email', 'no_email', 'nomail', 'noreply', 'no-reply',
'donotreply', 'do-not-reply', 'nobody', 'anonymous', 'guest', 'customer', 'user', 'email', 'test', 'dummy', 'fake',
'asdf', 'abc', 'a', 'x', 'xx', 'xxx', 'example', 'declined', 'refused'
{%- endmacro %}

{# And after it. #}
{% macro placeholder_domains() -%}
'none.com', 'noemail.com', 'nomail.com', 'unknown.com', 'test.com'
{%- endmacro %}

{# An aggregate: of the values that are not NULL, the one whose row has the lowest place. #}
{% macro first_given(value) -%}
min_by({{ value }}, case when {{ value }} is null then 9223372036854775807 else place end)
{%- endmacro %}
