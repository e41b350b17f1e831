package cell

import "bytes"

// readClock reads what follows a date: nothing, or a time and perhaps a zone.
func readClock(text []byte) (m Moment, ok bool) {
	if len(text) == 0 {
		return m, true
	}
	switch text[0] {
	case 'T', 't', '_':
		text = text[1:]
	case ' ', ',':
		text = bytes.TrimPrefix(trimSpaces(text[1:]), []byte("at "))
	default:
		return m, len(text) == 1 && text[0] == 'Z'
	}

	var hour, minute, second, micros int
	n := leadingDigits(text)
	switch n {
	case 4, 6: // 1930 or 193000
		hour = atoi(text[:2])
		minute = atoi(text[2:4])
		second = atoi(text[4:n])
		text = text[n:]
	case 1, 2:
		hour = atoi(text[:n])
		if len(text) == n+3 && text[n] == '.' { // 19.30
			text = bytes.Replace(text, []byte("."), []byte(":"), 1)
		}
		minute, text, ok = cutSixtieths(text[n:])
		if !ok && !isOneOf(trimSpaces(text), "am", "pm") {
			return m, false
		}
		second, text, _ = cutSixtieths(text)
	default:
		return m, false
	}

	if len(text) > 1 && isDecimalSeparator(text[0]) && isDigit(text[1]) {
		fraction := text[1 : 1+leadingDigits(text[1:])]
		text = text[1+len(fraction):]
		micros = atoi(fraction[:min(len(fraction), 6)])
		for range 6 - len(fraction) {
			micros *= 10
		}
	}
	if len(text) > 1 {
		hour, text, ok = cutMeridiem(hour, trimSpaces(text))
		if !ok {
			return m, false
		}
	}

	m.wall = int64((hour*60+minute)*60+second)*microsPerSecond + int64(micros)
	ok = m.readZone(trimSpaces(text))
	return m, ok && minute < 60 && second <= 60 && (hour < 24 || m.wall == microsPerDay)
}

// readUsualClock is readClock for T19:30:00Z and T19:30:00.000Z alone, at a fraction of the cost.
func readUsualClock(text []byte) (m Moment, ok bool) {
	const plain = len("T19:30:00Z")
	hasMillis := len(text) == len("T19:30:00.000Z") && text[9] == '.' && isDigit(text[12])
	if len(text) != plain && !hasMillis || text[0] != 'T' || text[3] != ':' || text[6] != ':' {
		return m, false
	}

	hour := twoDigits(text[1:])
	minute := twoDigits(text[4:])
	second := twoDigits(text[7:])
	millis := 0
	if hasMillis {
		millis = 10*twoDigits(text[10:]) + int(text[12]-'0')
	}
	m.wall = int64((hour*60+minute)*60+second)*microsPerSecond + int64(millis)*1000
	isInRange := min(hour, minute, second, millis) >= 0 && hour < 24 && minute < 60 && second < 60
	return m, isInRange && text[len(text)-1] == 'Z'
}

func trimSpaces(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}

// cutSixtieths reads a colon and two digits: minutes or seconds.
func cutSixtieths(text []byte) (n int, rest []byte, ok bool) {
	if len(text) < 3 || text[0] != ':' || twoDigits(text[1:]) < 0 || len(text) > 3 && isDigit(text[3]) {
		return 0, text, false
	}
	return twoDigits(text[1:]), text[3:], true
}

// cutMeridiem reads am or pm, if text starts with one.
func cutMeridiem(hour int, text []byte) (hour24 int, rest []byte, ok bool) {
	word, rest, _ := bytes.Cut(text, []byte(" "))
	if isOneOf(text, "a. m.", "p. m.") {
		word = []byte{text[0], 'm'}
		rest = nil
	}
	switch {
	case isOneOf(word, "am", "a.m."):
		return hour % 12, rest, hour <= 12
	case isOneOf(word, "pm", "p.m."):
		return hour%12 + 12, rest, hour <= 12
	}
	return hour, text, true
}

func (m *Moment) readZone(text []byte) bool {
	if len(text) == 0 || len(text) == 1 && toLower(text[0]) == 'z' {
		return true
	}
	if bytes.HasPrefix(text, []byte("Z[")) { // Java prints the zone's name after an offset of nothing
		return text[len(text)-1] == ']'
	}
	if len(text) >= 3 && isOneOf(text[:3], "utc", "gmt") {
		text = trimSpaces(text[3:])
		if len(text) == 0 {
			return true
		}
	}
	if text[0] != '+' && text[0] != '-' {
		m.unknownZone = true
		return len(text) <= 5 && !bytes.ContainsFunc(text, func(r rune) bool { return r < 'A' || r > 'Z' })
	}

	var hours, minutes int
	sign := text[0]
	rest := text[1:]
	n := leadingDigits(rest)
	switch n {
	case 4:
		hours = atoi(rest[:2])
		minutes = atoi(rest[2:4])
		rest = rest[4:]
	case 1, 2:
		hours = atoi(rest[:n])
		minutes, rest, _ = cutSixtieths(rest[n:])
	default:
		return false
	}
	m.zoneSeconds = (hours*60 + minutes) * 60
	if sign == '-' {
		m.zoneSeconds = -m.zoneSeconds
	}
	// Go, Java and JavaScript print the zone's name after its offset.
	namesZone := len(rest) > 1 && (rest[0] == '[' || rest[0] == ' ' && !isDigit(rest[1]))
	return hours <= 18 && minutes < 60 && (len(rest) == 0 || namesZone)
}
