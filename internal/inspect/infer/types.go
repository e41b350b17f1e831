package infer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bronzed/router/sniff"
	"bronzed/schemas"
	"bronzed/schemas/connect"
	"bronzed/schemas/personal"
)

// These match a key's words, with a space between them.
var (
	timeName = regexp.MustCompile(`\b(at|on|ts|time|timestamp|date|datetime|dt|day|epoch|since|until|when|start|end|` +
		`due|exp|iat|nbf|expires|expiry|expiration|seen|sent|deadline|[a-z]{3,}ed|[a-z]+(time|date|stamp))\b`)
	dateName = regexp.MustCompile(`\b(date|day|on)\b`)
	idName   = regexp.MustCompile(`\b(id|ids|key|code|no|nr|number|sku|ean|upc|gtin|isbn|fips|ref|version|sha|hash)$`)
	// A measure may be whole in all of a sample, and have a fraction later.
	measureName = regexp.MustCompile(`\b(price|amount|total|subtotal|cost|revenue|sales|balance|fee|tax|discount|` +
		`spend|gross|net|rate|ratio|percent|pct|score|rating|weight|temperature|temp|value|distance|area|avg|mean|` +
		`lat|lon|lng|latitude|longitude)\b`)
	countName = regexp.MustCompile(`\b(count|cents|num|quantity|qty|items|pages|bytes|votes)\b`)
)

func (s *shape) isNamed(pattern *regexp.Regexp) bool {
	return pattern.MatchString(strings.Join(personal.Words(s.named().key), " "))
}

func (s *shape) isMeasure() bool {
	return s.isNamed(measureName) && !s.isNamed(countName) && !s.isNamed(idName)
}

func all(texts []string, meets func(string) bool) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !meets(text) })
}

// filledTexts leaves out the strings that are NULL in a typed column.
func (s *shape) filledTexts() []string {
	return slices.DeleteFunc(slices.Clone(s.texts), sniff.IsPlaceholder)
}

// setType gives a column that is not personal the narrowest type that holds its values.
func (p *planner) setType(c *column) {
	s := c.shape
	c.field.Type = schemas.String
	switch {
	case s.declaredType() != "":
		p.setDeclaredType(c)
	case s.isListOfText() && !s.element.hasNull: // a list drops those, and so moves the rest
		c.field.Type = schemas.List
	case s.isContainer():
		c.field.Type = schemas.JSON
		switch {
		case s.isMap():
			c.remark = "a map"
		case s.scalars() > 0:
			c.doubt = "of mixed types"
		case s.isAlwaysEmpty():
			c.doubt = "always empty in the sample"
		}
	case s.scalars() == 0:
		c.doubt = "no value in the sample"
	case s.booleans == s.scalars():
		c.field.Type = schemas.Boolean
	case s.booleans > 0 && len(s.numbers) == 0 && all(s.texts, sniff.IsBoolean):
		c.field.Type = schemas.Boolean
	case s.booleans > 0:
		c.field.Type = schemas.JSON
		c.doubt = "of mixed types"
	case s.document != nil && s.document.seen == s.scalars():
		c.field.Type = schemas.JSON
	case len(s.texts) == 0:
		p.setNumberType(c, s.numbers)
	default:
		p.setTextType(c)
	}
}

func (s *shape) isListOfText() bool {
	e := s.element
	return e != nil && s.objects+s.booleans == 0 && !e.isContainer() && !e.isBlank() && e.booleans == 0 &&
		e.declaredType() != schemas.Boolean && e.declaredType() != schemas.JSON
}

func (s *shape) isOnlyListOfText() bool { return s.isListOfText() && s.scalars() == 0 }

var isoDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)

func (p *planner) setDeclaredType(c *column) {
	s := c.shape
	f := &c.field
	f.Type = s.declared.Type
	scale := s.declared.Scale
	switch {
	case f.Type == schemas.Decimal && scale != nil && *scale >= 0 && *scale < schemas.DecimalPrecision:
		// A database's column may gain places, and then the wrapper says so.
		if s.logical == nil || p.survey.keepsWrapper || *scale > schemas.DefaultScale {
			f.Scale = scale
		}
		if p.survey.keepsWrapper {
			f.Encoding = schemas.Base64
		}
	case f.Type == schemas.Decimal:
		setScale(c, s.numbers)
	case f.Type.IsTemporal() && s.logical != nil && p.survey.keepsWrapper:
		count, _ := connect.CountOf(s.logical.Name)
		f.Unit = count.Unit
	case f.Type == schemas.Integer && len(s.numbers) > 0:
		setEpoch(c, s.numbers) // many schemas call a time a long
	case f.Type == schemas.String && len(s.texts) > 0 && all(s.texts, isoDate.MatchString):
		p.setMomentType(c, s.texts)
	}
}

var (
	base64Number = regexp.MustCompile(`^([A-Za-z0-9+/]{4}){0,5}[A-Za-z0-9+/]{2}([A-Za-z0-9+/]{2}|[A-Za-z0-9+/]=|==)$`)
	// A leading zero, a phone's plus and any letter but an exponent's would be lost in a number.
	notJustNumber = regexp.MustCompile(`^[-+]?0\d|^\+\d{7}|^\d+[eE]\d+$|[^\PLeE]|[eE][^-+\d]`)
	fiveDigits    = regexp.MustCompile(`^\d{5}$`)
	currencySign  = regexp.MustCompile(`\p{Sc}`)
)

// setTextType is for strings, with or without numbers among them.
func (p *planner) setTextType(c *column) {
	s := c.shape
	texts := s.filledTexts()
	isWord := func(text string) bool { return len(text) > 1 && sniff.IsBoolean(text) }
	isPadded := func(text string) bool { return strings.HasSuffix(text, "=") }
	switch {
	case len(texts) == 0 && len(s.numbers) > 0:
		p.setNumberType(c, s.numbers)
	case len(texts) == 0:
	case p.lacksTypes() && all(texts, base64Number.MatchString) &&
		(s.isMeasure() || slices.ContainsFunc(texts, isPadded)):
		c.doubt = "may be a decimal in base64; if so, set type: decimal, encoding: base64 and the column's scale"
	case p.isCSV && all(texts, isWord):
		c.field.Type = schemas.Boolean
	case s.mayHoldDates():
		p.setMomentType(c, texts)
	case p.mayHoldNumbers(s):
		plain, isAmbiguous := readNumbers(texts, p.dialect.Decimal)
		if isAmbiguous {
			c.doubt = "numbers whose decimal mark is not clear; set dialect.decimal to point or comma, and the type"
		} else if plain != nil {
			p.setNumberType(c, append(plain, s.numbers...))
		}
	}
	if c.field.Type == schemas.String && c.doubt == "" && !s.isNamed(idName) && p.isMostlyTyped(s) {
		c.doubt = "most values are numbers or dates, but not all"
	}
}

// isMostlyTyped reports whether a few words are all that keep a column from a narrower type.
func (p *planner) isMostlyTyped(s *shape) bool {
	texts := s.filledTexts()
	typed := len(s.numbers)
	for _, text := range texts {
		if isoDate.MatchString(text) || p.isCSV && justDigits.MatchString(text) {
			typed++
		}
	}
	total := len(texts) + len(s.numbers)
	return typed < total && typed*3 >= total*2
}

// lacksTypes is true of change events that have no schema, and so do not say what their values stand for.
func (p *planner) lacksTypes() bool {
	return p.survey.isDebezium && !p.survey.isMongoDB && p.survey.row.declared == nil
}

// mayHoldNumbers rules out the strings that only look like numbers. In JSON, quotes mostly mean text.
func (p *planner) mayHoldNumbers(s *shape) bool {
	texts := s.filledTexts()
	if s.isNamed(idName) || slices.ContainsFunc(texts, notJustNumber.MatchString) {
		return false
	}
	hasOneCurrency := all(texts, func(text string) bool {
		return currencySign.FindString(text) == currencySign.FindString(texts[0])
	})
	unit, _ := unitOf(texts)
	return hasOneCurrency && (p.isCSV || len(s.numbers) > 0 || s.isMeasure() || s.isNamed(timeName) && unit != "")
}

func (p *planner) setNumberType(c *column, numbers []string) {
	s := c.shape
	if setEpoch(c, numbers) {
		return
	}

	isWhole := !s.isScaled && all(numbers, func(number string) bool { return !strings.ContainsAny(number, ".eE") })
	switch {
	case isWhole && !all(numbers, fitsInteger) && !s.isMeasure():
		c.field.Type = schemas.String
		c.remark = "past 64 bits"
	case !isWhole || s.isMeasure() && !p.lacksTypes():
		c.field.Type = schemas.Decimal
		setScale(c, numbers)
	case s.isNamed(timeName) && !s.isNamed(idName) && all(numbers, isCompactDate):
		c.field.Type = schemas.Date
	default:
		c.field.Type = schemas.Integer
		p.doubtInteger(c, numbers)
	}
}

func (p *planner) doubtInteger(c *column, numbers []string) {
	s := c.shape
	isDays := func(number string) bool { return len(number) <= len("-12345") }
	switch {
	case s.isNamed(idName) || s.isNamed(countName):
	case p.lacksTypes() && s.isNamed(timeName) && all(numbers, isDays):
		c.doubt = "may be a date; if so, set type: date, unit: days"
	case s.isNamed(dateName) && all(numbers, fiveDigits.MatchString):
		c.doubt = "may be a date; if so, set type: date, and unit: days or a spreadsheet's dialect.dates: serial"
	case s.isNamed(timeName) && slices.ContainsFunc(numbers, func(number string) bool { return len(number) >= 9 }):
		c.doubt = "may be a time; if so, set type: timestamp and its unit"
	default:
		unit, earliest := unitOf(numbers)
		if unit != "" && earliest > 2015 {
			c.doubt = "may be a time; if so, set type: timestamp, unit: " + string(unit)
		}
	}
}

func fitsInteger(number string) bool {
	_, err := strconv.ParseInt(number, 10, 64)
	return err == nil
}

func isCompactDate(number string) bool {
	date, err := time.Parse("20060102", number)
	return err == nil && date.Year() >= 1900 && date.Year() < 2100
}

// digitsOf counts a plain number's digits before and after the point.
func digitsOf(number string) (whole, places int) {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(number, "-")), "e")
	power, _ := strconv.ParseInt(exponent, 10, 32) // out of range, it gives the nearest
	before, after, _ := strings.Cut(mantissa, ".")
	return len(before) + int(power), len(strings.TrimRight(after, "0")) - int(power)
}

// setScale makes room for every digit, and for more than the sample has.
func setScale(c *column, numbers []string) {
	const (
		roomyScale  = 18
		spareDigits = 3
	)
	var whole, places int
	for _, number := range numbers {
		w, p := digitsOf(number)
		whole = max(whole, w)
		places = max(places, p)
	}

	scale := schemas.DefaultScale
	if places > scale {
		scale = max(roomyScale, places+2)
	}
	if whole+spareDigits+scale > schemas.DecimalPrecision {
		scale = places
	}
	switch {
	case whole+scale > schemas.DecimalPrecision || scale >= schemas.DecimalPrecision:
		c.field.Type = schemas.Float
	case scale != schemas.DefaultScale:
		c.field.Scale = &scale
	}
}

// setEpoch makes a timestamp of numbers whose name and size both say so.
func setEpoch(c *column, numbers []string) bool {
	s := c.shape
	if !s.isNamed(timeName) || s.isNamed(idName) || s.isNamed(countName) || s.isMeasure() {
		return false
	}
	unit, earliest := unitOf(numbers)
	isSpelt := func(number string) bool { return len(number) >= 12 && isCompactDate(number[:8]) }
	if unit == "" || all(numbers, isSpelt) {
		return false
	}
	c.field.Type = schemas.Timestamp
	c.field.Unit = unit
	if earliest < 2000 {
		c.doubt = "the unit is judged by size, and gives times before 2000"
	}
	return true
}

// unitOf returns the one unit in which all counts are from 1974 to 2100, and the year of the earliest.
func unitOf(numbers []string) (unit schemas.Unit, earliest int) {
	const secondsPerYear = 365.25 * 24 * 60 * 60
	perYear := secondsPerYear
	units := []schemas.Unit{schemas.Seconds, schemas.Milliseconds, schemas.Microseconds, schemas.Nanoseconds}
	for _, unit := range units {
		var years []float64
		for _, number := range numbers {
			count, _ := strconv.ParseFloat(number, 64)
			if count != 0 { // which stands for "never"
				years = append(years, 1970+count/perYear)
			}
		}
		if len(years) > 0 && slices.Min(years) >= 1974 && slices.Max(years) < 2100 {
			return unit, int(slices.Min(years))
		}
		perYear *= 1000
	}
	return "", 0
}

var (
	fullYear   = regexp.MustCompile(`\b(1[6-9]|2[01])\d\d(\b|T)|^\d{4}-\d\d-\d\d`)
	justDigits = regexp.MustCompile(`^[-+]?\d*[.,]?\d*$`)
)

// mayHoldDates rules out the strings that the router could read as dates, and that are versions or numbers.
func (s *shape) mayHoldDates() bool {
	texts := s.filledTexts()
	if len(texts) == 0 || s.isNamed(idName) || slices.ContainsFunc(texts, justDigits.MatchString) {
		return false
	}
	if unit, _ := unitOf(s.numbers); len(s.numbers) > 0 && unit == "" {
		return false
	}
	return len(dateOrders(texts)) > 0 && (s.isNamed(timeName) || all(texts, fullYear.MatchString))
}

func (p *planner) setMomentType(c *column, texts []string) {
	orders := dateOrders(texts)
	isFixed := slices.Contains(orders, p.dialect.Dates)
	switch {
	case len(orders) == 0:
		return
	case !isFixed && needsOrder(texts, orders):
		c.doubt = "dates whose order is not clear; set dialect.dates to dmy, mdy or ymd, and the type"
		return
	}

	c.field.Type = schemas.Date
	if unit, _ := unitOf(c.shape.numbers); unit != "" {
		c.field.Type = schemas.Timestamp
		c.field.Unit = unit
	}
	for _, text := range texts {
		micros, _ := sniff.Moment(text, orders[0])
		if strings.Contains(text, ":") || micros%(24*time.Hour).Microseconds() != 0 {
			c.field.Type = schemas.Timestamp
		}
	}
}
