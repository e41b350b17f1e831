package pii

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nyaruka/phonenumbers"

	"bronzed/schemas"
)

// This file serves erasure, which compares text with the addresses and numbers of known people. A value
// that is none does no harm there, so this search offers far more than Find does.

const (
	longestAddress = 254
	// Some digits of a longer run count as a number only if there are this many.
	fewestDigitsOfPart = 9
	mostDigits         = len("00") + maxPhoneDigits
)

// EachContact visits all that could be an e-mail address or a phone number in text, in no order.
// They may overlap. Each Value is normalised, and valid until the next.
func (f *Finder) EachContact(text []byte, visit func(Found)) {
	clues := cluesIn(text)
	if clues&(hasSign|hasDigit) == 0 || IsBareIP(text) {
		return
	}
	if clues&hasMask == 0 {
		f.eachPlainContact(text, clues, visit)
		return
	}

	f.unmasked.read(text)
	f.eachPlainContact(f.unmasked.plain, hasSign|hasDigit, func(found Found) {
		found.Start = int(f.unmasked.origin[found.Start])
		found.End = int(f.unmasked.origin[found.End])
		visit(found)
	})
}

func (f *Finder) eachPlainContact(text []byte, c clues, visit func(Found)) {
	if c&hasSign != 0 {
		eachAddress(text, visit)
	}
	if c&hasDigit == 0 {
		return
	}
	for at := 0; at < len(text); at++ {
		if isDigit(text[at]) {
			at = f.eachNumberOfRun(text, at, visit)
		}
	}
}

func eachAddress(text []byte, visit func(Found)) {
	if isUsualAddress(text) {
		visit(Found{End: len(text), Kind: schemas.PIIEmail, Value: text})
		return
	}
	findEmails(text, func(found Found) bool {
		eachReading(text, found, visit)
		return true
	})

	// A field may hold what findEmails takes for no address, such as ann@localhost.
	const delimiters = " \t\r\n\",;|:<>()[]{}"
	for at := indexFrom(text, 0, '@'); at >= 0; at = indexFrom(text, at, '@') {
		start := at
		for start > 0 && strings.IndexByte(delimiters, text[start-1]) < 0 {
			start--
		}
		for at < len(text) && strings.IndexByte(delimiters, text[at]) < 0 {
			at++
		}
		word := text[start:at]
		if len(word) <= longestAddress && !isPlaceholderEmail(word) {
			visit(Found{Start: start, End: at, Kind: schemas.PIIEmail, Value: normalEmail(word)})
		}
	}
}

// eachReading visits an address as it was found, and without the text that may be glued to either end.
func eachReading(text []byte, found Found, visit func(Found)) {
	sign := indexFrom(text, found.Start, '@')
	starts := slices.Compact([]int{found.Start, found.Start + gluedBefore(text[found.Start:sign])})
	ends := slices.Compact([]int{found.End, found.End - gluedAfter(text[sign+1:found.End])})
	for _, start := range starts {
		for _, end := range ends {
			if start < sign {
				visit(Found{Start: start, End: end, Kind: schemas.PIIEmail, Value: normalEmail(text[start:end])})
			}
		}
	}
}

// gluedBefore returns the length of what leads up to a name, as in to...ann, see--ann or _ann.
func gluedBefore(local []byte) int {
	start := max(0, bytes.LastIndex(local, []byte("..")), bytes.LastIndex(local, []byte("--")))
	return len(local) - len(bytes.TrimLeft(local[start:], "._-'"))
}

// gluedAfter returns the length of the next sentence's first word, as in mail.example.She.
func gluedAfter(domain []byte) int {
	dot := bytes.LastIndexByte(domain, '.')
	rest := domain[:dot]
	word := domain[dot+1:]
	if !isCapitalised(word) || slices.Contains(usualEndings, string(word)) {
		return 0
	}
	dotBefore := bytes.LastIndexByte(rest, '.')
	if dotBefore < 0 || isCapitalised(rest[dotBefore+1:]) { // as all of Mail.Example.Net is
		return 0
	}
	return len(domain) - dot
}

var usualEndings = []string{"Com", "Org", "Net", "Edu", "Gov", "Co", "Uk", "Au"}

func isCapitalised(word []byte) bool {
	first, size := utf8.DecodeRune(word)
	return unicode.IsUpper(first) && !bytes.ContainsFunc(word[size:], unicode.IsUpper)
}

// isUsualAddress reports whether text is just one address, in lower case.
func isUsualAddress(text []byte) bool {
	sign := bytes.IndexByte(text, '@')
	if sign <= 0 || !isLetter(text[0]) && !isDigit(text[0]) {
		return false
	}
	endsInLetters := false
	for i, b := range text {
		switch {
		case b-'a' < 26:
		case (b == '.' || b == '-') && text[i-1] == b:
			return false
		case b == '.':
			endsInLetters = i > sign && i < len(text)-1
		case isDigit(b) || b == '-' || i == sign || i < sign && (b == '_' || b == '+'):
			endsInLetters = false
		default:
			return false
		}
	}
	return endsInLetters
}

// digitGroup is some digits with nothing between them.
type digitGroup struct {
	start, end int // in the text
	before     int // how many digits the run has before it
}

// eachNumberOfRun reads the groups of digits that start at a position, and returns where they end.
func (f *Finder) eachNumberOfRun(text []byte, start int, visit func(Found)) (end int) {
	const mostGroups = 4096 // the rest is a run of its own, so that a table of numbers needs no memory
	groups := f.groups[:0]
	count := 0
	for at := start; isDigit(byteAt(text, at)) && len(groups) < mostGroups; at = skipSpacers(text, end) {
		end = at + 1
		for end < len(text) && isDigit(text[end]) {
			end++
		}
		if count == 0 && end-at < fewestDigitsInField && isLetter(byteAt(text, end)) {
			return end // as in most ids
		}
		groups = append(groups, digitGroup{start: at, end: end, before: count})
		count += end - at
	}
	f.groups = groups

	hasPlus := byteAt(text, start-1) == '+'
	if count < fewestDigitsInField || !hasPlus && isDecimalOrIP(text, groups) {
		return end
	}
	digits := f.compact[:0]
	for _, group := range groups {
		digits = append(digits, text[group.start:group.end]...)
	}
	f.compact = digits

	standsAlone := !isLetter(byteAt(text, start-1)) && !isLetter(byteAt(text, end))
	for first, from := range groups {
		if hasPlus && first > 0 && from.before < fewestDigitsOfPart {
			continue // without its country code, it could be a number of any country
		}
		for last, to := range groups[first:] {
			number := digits[from.before : to.before+to.end-to.start]
			if len(number) > mostDigits {
				break
			}
			isWholeRun := last == len(groups)-1
			if len(number) >= fewestDigitsOfPart || isWholeRun && standsAlone {
				visit(Found{Start: withOpener(text, from.start), End: to.end, Kind: schemas.PIIPhone, Value: number})
			}
		}
	}
	return end
}

func isDecimalOrIP(text []byte, groups []digitGroup) bool {
	if len(groups) != 2 && (len(groups) != 4 || text[groups[0].start] == '0') {
		return false
	}
	for i, group := range groups[1:] {
		previous := groups[i]
		isTooLong := len(groups) == 4 && group.end-group.start > 3
		if text[previous.end] != '.' || group.start != previous.end+1 || isTooLong {
			return false
		}
	}
	return true
}

// withOpener returns where a number starts, with any + before its first digit.
func withOpener(text []byte, firstDigit int) int {
	if byteAt(text, firstDigit-1) == '+' {
		return firstDigit - 1
	}
	return firstDigit
}

// NormalContact returns an address or a number in the form that its token is made from.
func NormalContact(value []byte, kind schemas.PII) []byte {
	if kind == schemas.PIIPhone {
		return appendPhoneDigits(nil, value)
	}
	return normalEmail(trim(value))
}

// OtherSpellings returns the digits with which a phone number is written at home and from abroad.
// One without its country code is taken for that of the first of the regions in which it can exist.
func OtherSpellings(number string, regions []string) []string {
	for _, region := range slices.Concat([]string{phonenumbers.UNKNOWN_REGION}, regions) {
		parsed, err := phonenumbers.Parse(number, region)
		if err != nil || !phonenumbers.IsPossibleNumber(parsed) {
			continue
		}
		isOfRegion := phonenumbers.IsValidNumber(parsed) || hasTrunkPrefix(number, region)
		if region != phonenumbers.UNKNOWN_REGION && !isOfRegion {
			continue
		}

		country := int(parsed.GetCountryCode())
		code := strconv.Itoa(country)
		national := phonenumbers.GetNationalSignificantNumber(parsed)
		trunk := phonenumbers.GetNddPrefixForRegion(phonenumbers.GetRegionCodeForCountryCode(country), true)
		return []string{code + national, "00" + code + national, code + trunk + national, trunk + national, national}
	}
	return nil
}

func hasTrunkPrefix(number, region string) bool {
	trunk := phonenumbers.GetNddPrefixForRegion(region, true)
	return trunk != "" && bytes.HasPrefix(appendPhoneDigits(nil, []byte(number)), []byte(trunk))
}

// The kinds of byte in an IP address. IsBareIP adds them up, as a branch on each would often be mispredicted.
const (
	ipHex = 1 << iota
	ipDot
	ipColon
)

var ipByte = func() (table [256]uint8) {
	for b := range table {
		if isHex(byte(b)) {
			table[b] = ipHex
		}
	}
	table['.'] = ipDot
	table[':'] = ipColon
	return table
}()

// IsBareIP reports whether text is spelt as one IP address is. EachContact finds nothing in such a text.
func IsBareIP(text []byte) bool {
	var dots, colons, group, longestGroup uint
	for _, b := range text {
		kind := uint(ipByte[b])
		if kind == 0 {
			return false
		}
		dots += kind & ipDot / ipDot
		colons += kind / ipColon
		group = (group + 1) * (kind & ipHex)
		longestGroup = max(longestGroup, group)
	}
	isIPv4 := dots == 3 && colons == 0 && longestGroup <= 3 && isDigit(text[0]) && text[0] != '0'
	return isIPv4 || dots == 0 && colons >= 2 && longestGroup <= groupDigits
}
