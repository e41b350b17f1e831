package personal

import (
	"strings"

	"bronzed/schemas"
)

// terms holds words, and phrases with nothing between their words.
type terms map[string]bool

func newTerms(text string) terms {
	t := terms{}
	for term := range strings.FieldsSeq(text) {
		t[strings.Join(Words(term), "")] = true
	}
	return t
}

// has takes a plural too.
func (t terms) has(word string) bool {
	if t[word] || t[strings.TrimSuffix(word, "s")] {
		return true
	}
	singular, isPlural := strings.CutSuffix(word, "ies")
	return isPlural && t[singular+"y"] || strings.HasSuffix(word, "sses") && t[word[:len(word)-2]]
}

const longestPhrase = 4

// hasEnding reports whether the last few words make a term.
func (t terms) hasEnding(words []string) bool {
	for start := max(0, len(words)-longestPhrase); start < len(words); start++ {
		if t.has(strings.Join(words[start:], "")) {
			return true
		}
	}
	return false
}

// hasRun reports whether any few words in a row make a term.
func (t terms) hasRun(words []string) bool {
	for end := range words {
		if t.hasEnding(words[:end+1]) {
			return true
		}
	}
	return false
}

// vocabulary is tried in order, so that ip_address is no postal address.
var vocabulary = []struct {
	kind schemas.PII
	// A term counts anywhere in a name, only at its end, or only as all of it.
	anywhere, atEnd, alone terms
}{
	{
		kind:     schemas.PIIEmail,
		anywhere: newTerms(`email email_address courriel correo почта メールアドレス 邮箱 이메일`),
		atEnd:    newTerms(`mail mail_address email_id useremail`),
		alone:    newTerms(`bcc reply_to`),
	},
	{
		kind: schemas.PIIPhone,
		anywhere: newTerms(`phone phone_number telephone cellphone msisdn telefon telefono telefone telefonnummer
			telefoon celular телефон 電話番号 电话 手机号 전화번호`),
		atEnd: newTerms(`mobile mobile_number mobile_no cell_number contact_number contact_no tel fax whatsapp
			tel_number fax_number ph_number`),
	},
	{
		kind:     schemas.PIIIP,
		anywhere: newTerms(`ip_address ip_addr remote_addr remote_address client_ip remote_ip forwarded_for`),
		atEnd:    newTerms(`ip ipv src_addr dst_addr`),
	},
	{
		kind: schemas.PIIText,
		anywhere: newTerms(`
			first_name last_name middle_name given_name family_name maiden_name sur_name fore_name nick_name
			legal_name real_name screen_name user_name name_first name_last name_on_card card_holder next_of_kin
			vorname nachname prenom apellido cognome sobrenome achternaam voornaam фамилия имя 氏名 姓名

			address street postcode postal_code zip_code house_number po_box
			adresse anschrift strasse hausnummer postleitzahl direccion indirizzo endereco адрес 住所 地址 주소

			birth birth_date birthday birthplace dob geburtsdatum geburtstag naissance nacimiento рождения 生年月日

			credit_card debit_card card_number card_no card_num cc_number cc_num cvv cvc iban bank_account
			account_number account_no routing_number sort_code kontonummer

			ssn social_security national_id national_insurance passport tax_id tax_number taxpayer_id
			drivers_license driver_license drivers_licence driving_licence license_number licence_number
			license_plate aadhaar cpf nhs_number medical_record personnummer id_card identity_number
			government_id gov_id personal_id citizen_id

			password passwd passphrase passcode passwort secret credential api_key private_key access_key
			access_token refresh_token auth_token id_token session_token api_token bearer_token reset_token
			security_answer`),
		atEnd: newTerms(`fname lname addr zip plz born pwd pw cookie authorization jwt otp imei idfa gaid
			advertising_id geohash salary race ethnicity religion diagnosis addr_line payment_card bank_card
			nin ni_number nric itin curp pesel`),
		alone: newTerms(`login token pin pan card nino dni bsn nif mrn postal`),
	},
}

var (
	// flags start a name, and qualifiers end one, that only says something about a personal value.
	flags      = newTerms(`is has no not non use allow enable num`)
	qualifiers = newTerms(`id type kind status state count total length verified confirmed valid enabled required
		opt in out consent at time ts version format provider source brand model country city region subscribed
		sent opened clicked bounced template campaign rate policy
		subject changed updated created delivered unsubscribed
		click open bounce send view impression like attempt score size`)
	// coarse parts of an address or a card point to nobody.
	coarse = newTerms(`province currency network funding primary timezone`)

	// The id of one of the documents is its number, and the moment of a birth is its date.
	documents = newTerms(`passport ssn social_security national_insurance drivers_license driver_license
		drivers_licence driving_licence aadhaar cpf nhs medical_record`)
	births  = newTerms(`birth birth_date birthday dob born`)
	moments = newTerms(`at time ts`)
	// references say where one of the secrets is kept.
	secrets    = newTerms(`secret credential api_key private_key access_key`)
	references = newTerms(`name arn ref path`)
	// logins have a pass that is a password, unlike a season.
	logins = newTerms(`db database admin root auth login smtp ftp ssh proxy wifi new old`)
	// openTokens are cursors, coins and words, and open no door.
	openTokens = newTerms(`page next prev previous continuation pagination cursor sync resume idempotency
		from to base quote input output first last per stop design`)

	// names are personal if they are a person's.
	names = newTerms(`name full_name display_name short_name handle alias initials nom nombre nome naam`)
	// nameVariants leave open whose name it is, as in other_names.
	nameVariants = newTerms(`other former previous preferred alternate alternative alt official married`)
	// nameParts are those that only a person's name has.
	nameParts = newTerms(`first last middle given family maiden nick first_name last_name given_name surname`)
	// profiles are those of a person's attributes that mostly spell their name.
	profiles = newTerms(`url avatar picture photo bio website blog first last given family location`)

	people = newTerms(`user customer client person people traits author committer pusher member employee staff
		patient student teacher pupil guest passenger traveller traveler driver rider buyer seller owner contact
		recipient sender receiver payer payee beneficiary holder subscriber applicant candidate lead fan visitor
		player actor assignee reviewer creator maintainer contributor reporter requester manager
		guardian spouse father mother child children friend follower attendee participant donor tenant resident
		director writer artist requestor approver organizer organiser speaker
		kin doctor profile identity account billing shipping bill_to ship_to kunde kunden cliente usuario utilisateur`)
	// addressees have a person's name and address. Their ids, such as bill_id, are no person's.
	addressees = newTerms(`ship shipping ship_to bill billing bill_to sold_to delivery deliver_to mailing consignee
		addressee home nok`)
	// individuals are those of both whose own value, if it is no id, is a name or an address. An owner may be a team.
	individuals = newTerms(`customer buyer payer payee beneficiary recipient sender passenger traveller traveler guest
		patient student pupil employee applicant attendee subscriber donor guardian spouse
		ship_to bill_to sold_to deliver_to consignee addressee`)
	streetParts = newTerms(`apartment apt suite building house road`)
	ofAddresses = newTerms(`city town postcode postal_code zip zip_code`)

	things = newTerms(`os campaign app application browser library sdk product item sku category brand event page
		screen file folder table column schema database topic queue service host server cluster node pod container
		region zone country city state currency language company organization org team store shop merchant
		warehouse plan tier tag label repo repository branch package project workflow job task step check metric
		model type status role permission feature experiment variant channel network carrier title movie film
		album track genre license airport station venue place asset release milestone environment emoji color
		run suite deployment pipeline fork forkee
		colour sensor course department coupon promotion discount ad method action rule template catalog inventory`)
	// containers say nothing of what is in them.
	containers = newTerms(`data payload properties props attributes attrs value body fields info detail record
		row new old current previous list result meta metadata raw v dump export sample custom extra added removed`)
	// collections stand between a key such as users and each of its people.
	collections = newTerms(`edge node entry element entity by_id embedded`)
	// unionBranches are Avro's types.
	unionBranches = newTerms(`string int long float double bytes array map`)
	// clients are people or programs.
	clients = newTerms(`client`)

	// These are the keys beside a name that show whose it is.
	ofPeople = newTerms(`age gender sex birth birthday birth_date dob born surname first_name last_name username
		login password nationality job_title occupation salary ssn`)
	belongings = newTerms(`address address_line street street_address postcode postal_code zip zip_code
		card card_number credit_card iban bank_account account_number passport passport_number`)
	ofThings = newTerms(`sku price isbn gtin upc ean brand category version population capital iata icao
		manufacturer in_stock stock mime_type content_type horsepower`)

	orders      = newTerms(`sort sorted order group grouped filter blocked powered`)
	coordinates = newTerms(`lat lon lng latitude longitude lat_lng lat_lon lat_long coordinate coords gps`)
	// positions hold coordinates or else, as often, the name of a place.
	positions = newTerms(`location loc geo geolocation geo_point`)
	// places do not move with a person.
	places = newTerms(`airport station store shop warehouse venue city country port earthquake quake theater theatre
		cinema`)

	identifiers = newTerms(`id uuid guid sku ean upc gtin isbn barcode order_number tracking_number invoice_number
		serial_number`)
	productCodes = newTerms(`sku ean upc gtin isbn barcode mpn part_number serial_number tracking_number order_number`)
	versions     = newTerms(`version ver build release firmware agent user_agent ua oid section`)
	hosts        = newTerms(`host hostname peer remote src dst upstream proxy gateway`)
	// spellings end a key and leave what it holds the same, as in id_str and version_name.
	spellings = newTerms(`str string id name number code raw full original`)

	tags = newTerms(`pii phi pci spi private sensitive personal confidential restricted gdpr`)
)
