package cell

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

var (
	tooBigForDecimal = &Fault{Cause: "has more digits before the decimal mark than its scale leaves of 38"}
	notInteger       = &Fault{Cause: "is not a whole number that fits 64 bits"}
	tooBigForFloat   = &Fault{Cause: "is too large for a float"}
)

// Decimal stores a plain number as a decimal of 38 digits and so many places: big-endian
// two's complement, rounded half away from zero.
func Decimal(plain []byte, places int) (stored [16]byte, fault *Fault) {
	v, ok := scale(plain, places)
	if !ok {
		return stored, tooBigForDecimal
	}
	if v.negative {
		var borrow uint64
		v.lo, borrow = bits.Sub64(0, v.lo, 0)
		v.hi, _ = bits.Sub64(0, v.hi, borrow)
	}
	binary.BigEndian.PutUint64(stored[:8], v.hi)
	binary.BigEndian.PutUint64(stored[8:], v.lo)
	return stored, nil
}

// Integer reads a plain number that is whole, such as 120, 120.0 or 1.2e2.
func Integer(plain []byte) (int64, *Fault) {
	v, ok := scale(plain, 0)
	n, fits := v.int64()
	if ok && fits && !v.rounded {
		return n, nil
	}
	return 0, notInteger
}

// Float reads a plain number to the nearest float.
func Float(plain []byte) (float64, *Fault) {
	f, err := strconv.ParseFloat(string(plain), 64)
	if err != nil {
		return 0, tooBigForFloat
	}
	return f, nil
}

// scaled is a 128-bit magnitude with a sign.
type scaled struct {
	hi, lo            uint64
	negative, rounded bool
}

// The upper half and the lower half of 10^38.
const (
	limitHi = 0x4b3b4ca85a86c47a
	limitLo = 0x098a224000000000
)

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// scale returns plain × 10^places, rounded, if that has at most 38 digits.
func scale(plain []byte, places int) (v scaled, ok bool) {
	plain, v.negative = bytes.CutPrefix(plain, []byte("-"))
	if small, fits := scaleSmall(plain, places); fits {
		v.lo = small
		return v, true
	}

	kept := leadingDigits(plain) + places // how many digits end up before the point
	e := slices.IndexFunc(plain, startsExponent)
	if e >= 0 {
		// Out of range, ParseInt gives the nearest value, which is as good.
		power, _ := strconv.ParseInt(string(plain[e+1:]), 10, 32)
		plain = plain[:e]
		kept += int(power)
	}

	roundUp := false
	for _, b := range plain {
		if b == '.' {
			continue
		}
		if kept > 0 && !v.multiplyAdd(10, uint64(b-'0')) {
			return v, false
		}
		roundUp = roundUp || kept == 0 && b >= '5'
		v.rounded = v.rounded || kept <= 0 && b != '0'
		kept--
	}

	// The digits have run out before the point, so zeros follow.
	for kept > 0 && v.hi|v.lo != 0 {
		zeros := min(kept, len(powersOfTen)-1)
		kept -= zeros
		if !v.multiplyAdd(powersOfTen[zeros], 0) {
			return v, false
		}
	}

	if roundUp && !v.multiplyAdd(1, 1) {
		return v, false
	}
	return v, true
}

// scaleSmall is scale for the usual number, which has no sign or exponent, needs no rounding, and fits 64 bits.
func scaleSmall(plain []byte, places int) (v uint64, fits bool) {
	zeros := places
	for i, b := range plain {
		switch {
		case isDigit(b):
			v = 10*v + uint64(b-'0')
		case b == '.':
			zeros -= len(plain) - 1 - i
		default:
			return 0, false
		}
	}

	const mostDigits = 19
	if zeros < 0 || zeros >= len(powersOfTen) || len(plain)+zeros > mostDigits {
		return 0, false
	}
	return v * powersOfTen[zeros], true
}

// multiplyAdd reports whether the result still has at most 38 digits.
func (v *scaled) multiplyAdd(factor, term uint64) bool {
	overflow, hi := bits.Mul64(v.hi, factor)
	spill, lo := bits.Mul64(v.lo, factor)
	var carry uint64
	v.lo, carry = bits.Add64(lo, term, 0)
	v.hi, carry = bits.Add64(hi, spill, carry)
	return overflow|carry == 0 && (v.hi < limitHi || v.hi == limitHi && v.lo < limitLo)
}

func (v *scaled) int64() (int64, bool) {
	if v.negative {
		return int64(-v.lo), v.hi == 0 && v.lo <= -math.MinInt64
	}
	return int64(v.lo), v.hi == 0 && v.lo <= math.MaxInt64
}
