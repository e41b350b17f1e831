# The fan events' columns, lanes and tokens, from the same values in Avro.
name: avro_events
format: registry
fields:
  - {name: event_time, type: timestamp, required: true}
  - {name: id, type: string, required_in: [verified]}
  - {name: session, type: string}
  - {name: account_type, type: code, known: [VERIFIED_LINKED, GUEST]}
  - {name: event_id, type: string}
  - name: event_type
    type: code
    known: [LOGIN, SIGNUP, REVIEW, SOCIAL_MENTION, WATCH, TICKET_PURCHASE, SUBSCRIPTION, MERCH_PURCHASE]
  - {name: region, type: code}
  - {name: loyalty_tier, type: code}
  - {name: preference, type: string}
  - {name: title_id, type: string}
  - {name: sentiment_score, type: float}
  - {name: amount, type: decimal}
  - {name: currency, type: code}
  - {name: email, type: string, pii: email}
  - {name: phone, type: string, pii: phone}
  - {name: ip, type: string, pii: ip}
extra: [device, review, watched_s]
lanes:
  - {name: verified, when: {field: account_type, in: [VERIFIED_LINKED]}}
  - {name: guest}
pii:
  subject: [id, session]
