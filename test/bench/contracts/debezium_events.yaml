# The nested events, each as the `after` of an insert that Debezium reports.
name: debezium_events
format: json
envelope: debezium
key: event_id
fields:
  - {name: event_time, type: timestamp, required: true, path: data.event.event_time}
  - {name: id, type: string, required_in: [verified], path: data.user.account.id}
  - {name: session, type: string, path: context.visit.session}
  - {name: account_type, type: code, known: [VERIFIED_LINKED, GUEST], path: data.user.account.account_type}
  - {name: event_id, type: string, path: data.event.event_id}
  - name: event_type
    type: code
    known: [LOGIN, SIGNUP, REVIEW, SOCIAL_MENTION, WATCH, TICKET_PURCHASE, SUBSCRIPTION, MERCH_PURCHASE]
    path: data.event.event_type
  - {name: region, type: code, path: context.visit.region}
  - {name: loyalty_tier, type: code, path: data.user.account.loyalty_tier}
  - {name: preference, type: string, path: data.user.account.preference}
  - {name: title_id, type: string, path: data.event.title_id}
  - {name: sentiment_score, type: float, path: data.event.sentiment_score}
  - {name: amount, type: decimal, path: data.event.amount}
  - {name: currency, type: code, path: data.event.currency}
  - {name: email, type: string, pii: email, path: data.user.account.email}
  - {name: phone, type: string, pii: phone, path: data.user.account.phone}
  - {name: ip, type: string, pii: ip, path: context.visit.ip}
extra: [context.visit.device, data.event.review, data.event.watched_s]
lanes:
  - {name: verified, when: {field: account_type, in: [VERIFIED_LINKED]}}
  - {name: guest}
pii:
  subject: [id, session]
