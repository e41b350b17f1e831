name: events
format: json
fields:
  - {name: serial, type: integer, required: true, aliases: [broken]}
  - {name: email, type: string, pii: email}
