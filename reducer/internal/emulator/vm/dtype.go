package vm

import (
	"math"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

var floatTypes = map[launch.DType]*arith.Format{
	"float64": arith.Double, "float32": arith.Single, "float16": arith.Half, "bfloat16": arith.BFloat,
	"float8_e4m3fn": formatOf(arith.E4M3), "float8_e4m3fnuz": formatOf(arith.E4M3FNUZ),
	"float8_e5m2": formatOf(arith.E5M2), "float8_e5m2fnuz": formatOf(arith.E5M2FNUZ),
}

func formatOf(f *arith.Minifloat) *arith.Format {
	return &arith.Format{Bits: 8, Decode: f.Decode, Encode: f.Saturate}
}

// Spell is emulator.Spell.
func Spell(t launch.DType, element []byte) string {
	bits, format := get(element, uint64(len(element))), floatTypes[t]
	switch {
	case format == nil && strings.HasPrefix(string(t), "int"):
		return strconv.FormatInt(arith.SignExtend(bits, uint8(8*len(element))), 10)
	case format == nil:
		return strconv.FormatUint(bits, 10)
	}
	v := format.Decode(bits)
	if v == math.Trunc(v) && math.Abs(v) < 1<<24 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	const mostDigits = 17
	for digits := 1; ; digits++ {
		text := strconv.FormatFloat(v, 'g', digits, 64)
		back, _ := strconv.ParseFloat(text, 64)
		if format.Encode(back) == bits || digits == mostDigits {
			return strconv.FormatFloat(back, 'g', -1, 64)
		}
	}
}
