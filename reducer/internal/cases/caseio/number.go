package caseio

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A number is a JSON value as it was written, so that no digit is lost to a
// float64. It is nil where the field is absent.
type number = jsontext.Value

// given reports whether an optional field has a value.
func given(n number) bool { return n != nil && n.Kind() != 'n' }

// spelling returns a number's text, less any quotes.
func spelling(n number) string {
	var text string
	if n.Kind() != '"' || json.Unmarshal(n, &text) != nil {
		return string(n)
	}
	return strings.TrimSpace(text)
}

func brief(n number) string {
	const longest = 40
	text := []rune(strings.Join(strings.Fields(string(n)), " "))
	if len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return string(text)
}

// hugeExponent matches decimal numbers that would round to zero or infinity.
var hugeExponent = regexp.MustCompile(`^[^xX]*[eE][-+]?\d{4}`)

// parseInteger reads a whole number from low to high: 16, 16.0, "16" or "0x10".
func parseInteger(n number, low int64, high uint64) (uint64, error) {
	const longest, precision = 80, 512 // the precision tells any fraction of that length from a whole number
	if n == nil {
		return 0, errors.New("missing; give a whole number")
	}
	text := spelling(n)
	var value *big.Float
	if len(text) <= longest && !hugeExponent.MatchString(text) {
		value, _, _ = big.ParseFloat(text, 0, precision, big.ToZero)
	}
	switch {
	case value == nil, !value.IsInt():
		return 0, fmt.Errorf(`%s is not a whole number; write it as in 16 or "0x10"`, brief(n))
	case value.Cmp(new(big.Float).SetInt64(low)) < 0, value.Cmp(new(big.Float).SetUint64(high)) > 0:
		return 0, fmt.Errorf("%s is out of range; give a number from %d to %d", brief(n), low, high)
	case value.Sign() < 0:
		signed, _ := value.Int64()
		return uint64(signed), nil
	}
	unsigned, _ := value.Uint64()
	return unsigned, nil
}

// parseBits reads an integer of the given width, signed or unsigned.
func parseBits(n number, width int) (uint64, error) {
	mask := uint64(math.MaxUint64) >> (64 - width)
	bits, err := parseInteger(n, -1<<(width-1), mask)
	return bits & mask, err
}

// parseFloat returns the bits of a float32 or float64: 2.5, "inf", "nan", the
// hexadecimal float "0x1.4p1", or the bit pattern "0x40200000".
func parseFloat(n number, width int) (uint64, error) {
	text := strings.ToLower(spelling(n))
	if digits, ok := strings.CutPrefix(text, "0x"); ok && !strings.Contains(digits, "p") {
		bits, err := strconv.ParseUint(digits, 16, width)
		if err != nil || len(digits) != width/4 {
			return 0, fmt.Errorf("%s is not the bit pattern of an f%d; give %d hex digits", brief(n), width, width/4)
		}
		return bits, nil
	}
	value, err := strconv.ParseFloat(text, width)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf(`%s is too large for an f%d; write "inf" if that is meant`, brief(n), width)
	case err != nil:
		return 0, fmt.Errorf(`%s is not a number; write it as in 2.5, "inf" or "nan"`, brief(n))
	case width == 32:
		return uint64(math.Float32bits(float32(value))), nil
	case math.IsNaN(value):
		return 0x7ff8 << 48, nil // Go's own NaN has a payload
	}
	return math.Float64bits(value), nil
}

// parseHex reads bytes, which spaces may separate.
func parseHex(text string) ([]byte, error) {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return nil, errors.New(`not hexadecimal bytes; give two digits for each, in memory order and without 0x, as in "2a000000"`)
	}
	return data, nil
}

func unsignedNumber(n uint64) number { return strconv.AppendUint(nil, n, 10) }

func signedNumber(bits uint64, width int) number {
	return strconv.AppendInt(nil, int64(bits<<(64-width))>>(64-width), 10)
}

func hexNumber(n uint64) number { return fmt.Appendf(nil, `"%#x"`, n) }

// floatNumber is the inverse of parseFloat, to the bit.
func floatNumber(bits uint64, width int) number {
	value := math.Float64frombits(bits)
	if width == 32 {
		value = float64(math.Float32frombits(uint32(bits)))
	}
	switch {
	case math.IsNaN(value):
		return hexNumber(bits)
	case math.IsInf(value, 1):
		return number(`"inf"`)
	case math.IsInf(value, -1):
		return number(`"-inf"`)
	}
	text := strconv.FormatFloat(value, 'g', -1, width)
	if !strings.ContainsAny(text, ".e") {
		text += ".0" // or other readers lose the sign of -0
	}
	return number(text)
}
