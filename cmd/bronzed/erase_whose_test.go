package main

import (
	"fmt"
	"strings"
	"testing"

	"bronzed/test/harness/must"
)

func contractOf(name, fields string) string {
	return "{name: " + name + ", format: json, pii: {subject: [user_id]}, fields: [" + fields + "]}"
}

const (
	idAndText    = "{name: user_id, type: string}, {name: text, type: string}"
	withEmail    = idAndText + ", {name: email, type: string, pii: email}"
	withContacts = withEmail + ", {name: phone, type: string, pii: phone}"
	annsRow      = `{"user_id":"ann","email":"ann@mail.example","phone":"+44 7911 123456"}`
)

// wantTexts checks which texts are in the stored rows, and which are not.
func (l lake) wantTexts(gone, kept []string) {
	l.t.Helper()
	rows := strings.Join(l.rows(), "\n")
	for _, text := range gone {
		if strings.Contains(rows, text) {
			l.t.Errorf("%s is left in:\n%s", text, rows)
		}
	}
	must.Contain(l.t, rows, kept...)
}

func TestWhoseARowIs(t *testing.T) {
	for name, tc := range map[string]struct {
		fields, who string
		rows        []string
		// hers counts the first rows, which are exported and erased.
		hers       int
		gone, kept []string
	}{
		"a guest who shares her number": {
			fields: withContacts,
			rows: []string{annsRow, `{"phone":"+44 7911 123456"}`,
				`{"email":"bob@mail.example","phone":"+44 7911 123456"}`},
			hers: 2, gone: []string{"7911 "}, kept: []string{"bob@"},
		},
		"a guest in her address book": {
			fields: withContacts,
			rows: []string{
				`{"user_id":"ann","contact":{"email":"bob@mail.example"}}`,
				`{"email":"bob@mail.example"}`,
			},
			hers: 1, kept: []string{"bob@"},
		},
		"a guest in her marked address book": {
			fields: withEmail + ", {name: contact_email, type: string, pii: email, path: contact.email}",
			rows: []string{
				`{"user_id":"ann","contact":{"email":"bob@mail.example"}}`,
				`{"email":"bob@mail.example"}`,
			},
			hers: 1, kept: []string{"bob@"},
		},
		"a contact address that nobody else has": {
			fields: withContacts,
			rows: []string{
				`{"user_id":"ann","contact":{"email":"ann@mail.example"}}`,
				`{"text":"ask ann@mail.example"}`,
			},
			hers: 1, gone: []string{"ann@"},
		},
		"a guest's gift to her": {
			fields: withContacts + ", {name: recipient_email, type: string, pii: email}",
			rows:   []string{annsRow, `{"email":"bob@mail.example","recipient_email":"ann@mail.example"}`},
			hers:   1, gone: []string{"ann@"}, kept: []string{"bob@"},
		},
		"lists of addresses": {
			fields: idAndText + `, {name: emails, type: list, pii: email, path: "emails[]"}, ` +
				`{name: cc, type: list, pii: email, path: "cc[]"}`,
			rows: []string{
				`{"user_id":"ann","emails":["ann@mail.example","ann2@mail.example"],"cc":["bob@mail.example"]}`,
				`{"emails":["ann2@mail.example"]}`,
				`{"user_id":"cy","text":"ask ann@mail.example or bob@mail.example","cc":["ann2@mail.example"]}`,
			},
			hers: 2, gone: []string{"ann@", "ann2@"}, kept: []string{"bob@"},
		},
		"a list of those whom she invites": {
			fields: withEmail + `, {name: emails, type: list, pii: email, path: "emails[]"}`,
			rows: []string{
				`{"user_id":"ann","email":"ann@mail.example","emails":["bob@mail.example","cy@mail.example"]}`,
				`{"email":"bob@mail.example"}`,
				`{"user_id":"cy","email":"cy@mail.example"}`,
			},
			hers: 1, gone: []string{"ann@"}, kept: []string{"bob@", "cy@"},
		},
		"her further addresses": {
			fields: withEmail + `, {name: alternate_emails, type: list, pii: email, path: "alternate_emails[]"}`,
			who:    "--email ann2@mail.example",
			rows:   []string{`{"user_id":"ann","email":"ann@mail.example","alternate_emails":["ann2@mail.example"]}`},
			hers:   1, gone: []string{"ann@", "ann2@"},
		},
		"a flat contact_email beside another field": {
			fields: withEmail + ", {name: contact_email, type: string, pii: email}",
			rows:   []string{`{"user_id":"ann","contact_email":"ann@mail.example"}`, `{"email":"ann@mail.example"}`},
			hers:   2, gone: []string{"ann@"},
		},
		"a parcel that somebody else sends her": {
			fields: withEmail + ", {name: ship_to_email, type: string, pii: email}", who: "--email ann@mail.example",
			rows: []string{
				`{"email":"ann@mail.example"}`,
				`{"user_id":"bob","email":"bob@mail.example","ship_to_email":"ann@mail.example"}`,
			},
			hers: 1, gone: []string{"ann@"}, kept: []string{"bob@"},
		},
		"an address that only her broken JSON shows": {
			fields: withEmail,
			rows: []string{
				`{"user_id":"ann","email":"ann3@mail.example","text":"cut`,
				`{"user_id":"bob","email":"bob@mail.example","text":"ask ann3@mail.example"}`,
			},
			hers: 1, gone: []string{"ann3@"}, kept: []string{"bob@"},
		},
		"escaped separators": {
			fields: withContacts,
			rows: []string{annsRow, `{"user_id":"bob","text":"ring +44\u00a07911\u00a0123456"}`,
				`{"user_id":"bob","note":"ring 07911\u2013123456"}`, `{"user_id":"bob","cut":"07911\u2013123456`},
			hers: 1, gone: []string{"123456"},
		},
		"addresses glued to text": {
			fields: withContacts,
			rows: []string{annsRow,
				`{"user_id":"bob","text":"write to...ann@mail.example"}`,
				`{"user_id":"bob","text":"see--ann@mail.example.She knows"}`,
				`{"user_id":"bob","text":"_ann@mail.example_"}`,
				`{"user_id":"bob","text":"joann@mail.example, mary.ann@mail.example, ann@mail.example.org"}`,
			},
			hers: 1, gone: []string{"..ann@", "-ann@", "_ann@"},
			kept: []string{"joann@mail.example", "mary.ann@mail.example", "ann@mail.example.org"},
		},
		"other people's broken JSON": {
			fields: "{name: user_id, type: string, path: user.id}, " +
				"{name: mail, type: string, pii: email, path: user.email}",
			rows: []string{
				`{"user":{"id":"ann","email":"ann@mail.example"}}`,
				`{"user":{"id":"ann"},"text":"Quell`,
				`{"user":{"id":"u3","email":"p3@mail.example"},"text":"hi ann@mail.example"`,
				`{"user":{"email":"p4@mail.example"},"text":"hi ann@mail.example"`,
			},
			hers: 2, gone: []string{"ann@", "Quell"}, kept: []string{"p3@", "p4@"},
		},
		"an id that is her address": {
			fields: idAndText, who: "--email ann@mail.example",
			rows: []string{
				`{"user_id":"ann@mail.example","last_name":"Quell"}`,
				`{"user_id":"Ann@Mail.example","last_name":"Quell"}`,
				`{"user_id":"ANN@mail.example","last_name":"Quell`,
				`{"user_id":"bob@mail.example","text":"ask ann@mail.example"}`,
			},
			hers: 3, gone: []string{"ann@", "Quell"}, kept: []string{"bob@"},
		},
		"her address given as an id": {
			fields: idAndText, who: "--subject ann@mail.example",
			rows: []string{`{"user_id":"ann@mail.example"}`, `{"user_id":"bob","text":"ask ann@mail.example"}`},
			hers: 1, gone: []string{"ann@"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			who := tc.who
			if who == "" {
				who = "--subject ann"
			}
			l := newLake(t, "shop")
			l.contract(contractOf("shop", tc.fields))
			rows := strings.Join(tc.rows, "\n")
			l.do("import " + l.write("a.jsonl", rows))

			l.do("export "+who, fmt.Sprintf("Exported %d row", tc.hers))
			l.do("erase --yes --events " + who)
			l.wantTexts(tc.gone, tc.kept)
			countErased := func() int { return strings.Count(strings.Join(l.rows(), "\n"), "the row was erased") }
			must.Equal(t, "erased rows", countErased(), tc.hers)

			// The suppression draws the same line.
			l.do("import " + l.write("b.jsonl", rows+"\n"))
			l.wantTexts(tc.gone, tc.kept)
			must.Equal(t, "erased rows after another import", countErased(), 2*tc.hers)
		})
	}
}

func TestAGiftDoesNotMakeTwoPeopleOne(t *testing.T) {
	newGifts := func(t *testing.T, field string) (gifts, users lake) {
		gifts = newLake(t, "gifts")
		gifts.contract(contractOf("gifts", idAndText+", {name: "+field+", type: string, pii: email}"))
		gift := `{"user_id":"ann","` + field + `":"bob@mail.example","last_name":"Quell"}`
		gifts.do("import " + gifts.write("a.jsonl", gift))
		users = gifts.withSource("users")
		users.contract(contractOf("users", withEmail))
		users.do("import " + users.write("b.jsonl", `{"user_id":"bob","email":"bob@mail.example","last_name":"Stone"}`))
		return gifts, users
	}
	inAll := func(t *testing.T, command string, parts ...string) {
		call(t, "", strings.Fields(command+" --source *")...).expect(t, 0, parts...)
	}

	t.Run("the giver", func(t *testing.T) {
		gifts, users := newGifts(t, "recipient_email")
		inAll(t, "export --subject ann", "Exported 1 row")
		inAll(t, "erase --yes --subject ann")
		gifts.wantTexts([]string{"Quell"}, nil)
		users.wantTexts(nil, []string{"bob@", "Stone"})
	})
	t.Run("the recipient", func(t *testing.T) {
		gifts, users := newGifts(t, "recipient_email")
		inAll(t, "erase --yes --email bob@mail.example")
		gifts.wantTexts([]string{"bob@"}, []string{"Quell"})
		users.wantTexts([]string{"bob@", "Stone"}, nil)
	})
	t.Run("with a misspelt source to spare", func(t *testing.T) {
		_, users := newGifts(t, "recipient_email")
		call(t, "", strings.Fields("erase --yes --subject bob --source *,-usres")...).expect(t, 2, "leaves out usres")
		call(t, "", strings.Fields("erase --yes --subject bob --source *,-users")...)
		users.wantTexts(nil, []string{"bob@", "Stone"})
	})
	t.Run("in a field whose name does not tell", func(t *testing.T) {
		_, users := newGifts(t, "lucky_one")
		inAll(t, "export --subject ann", "Exported 1 row")
		inAll(t, "erase --yes --subject ann")
		users.wantTexts(nil, []string{"Stone"})
	})
}

func TestExportLeavesOutOtherPeoplesBytes(t *testing.T) {
	l := newLakeWithTopic(t, "shop", annsRow, `[{"user_id":"bob","text":"ann@mail.example"},{"user_id":"cy"}]`)
	l.contract(contractOf("shop", withContacts))
	l.do("run --until-caught-up")
	l.do("export --subject ann", "Exported 1 row", "Left out: 1 row")
}

func TestStrangersKeepTheirRowsOfExpiredBatches(t *testing.T) {
	l := newLakeWithTopic(t, "notes", annsRow,
		`{"email":"bob@mail.example","phone":"+44 7911 123456"}`,
		`{"email":"cy@mail.example","recipient_email":"ann@mail.example"}`,
		`{"phone":"+44 7911 123456"}`)
	account := l.useStandIn()
	t.Setenv("BRONZED_PACKS", "none")
	l.contract(contractOf("notes", withContacts+", {name: recipient_email, type: string, pii: email}"))
	call(t, "", "warehouse", "apply").expect(t, 0)
	l.do("run --until-caught-up")
	l.do("expire --yes --before 2999-01-01")

	l.do("erase --yes --events --subject ann")
	rows := vaultTableRows(t, account)
	left := strings.Join(rows, "\n")
	must.Contain(t, left, "bob@", "cy@")
	if len(rows) != 2 || strings.Contains(left, "ann@") || strings.Contains(left, "7911 ") {
		t.Errorf("the table has:\n%s", left)
	}
}
