# Its vault key is 32 zero bytes.
name: sample
format: json
table: SAMPLE
key: id
fields:
  - {name: id, type: string, required: true, aliases: [ref]}
  - {name: kind, type: code, known: [A, B]}
  - {name: count, type: integer}
  - {name: score, type: float}
  - {name: money, type: decimal}
  - {name: flag, type: boolean}
  - {name: day, type: date}
  - {name: at, type: timestamp}
  - {name: tags, type: list}
  - {name: email, type: string, pii: email, aliases: ["*_email"]}
  - {name: phone, type: string, pii: phone}
  - {name: ip, type: string, pii: ip}
lanes:
  - {name: first, when: {field: kind, in: [A]}}
  - {name: rest}
pii: {subject: [id], keep_headers: [traceparent], tokenise_undeclared: false}
dialect: {dates: dmy}
producers:
  - {key: de, dialect: {decimal: comma}}
