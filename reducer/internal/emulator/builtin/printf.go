package builtin

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// PrintArgs hands out the arguments of a printf, in order.
type PrintArgs interface {
	Number(bytes uint64) uint64
	Text() string
}

// packedArgs lie in memory, each aligned to its size.
type packedArgs struct {
	thread vm.Thread
	next   uint64
}

func (a *packedArgs) Number(bytes uint64) uint64 {
	a.next = ir.AlignUp(a.next, bytes) + bytes
	return a.thread.Read(a.next-bytes, bytes)
}

func (a *packedArgs) Text() string {
	if address := a.Number(8); address != 0 {
		return a.thread.Text(address)
	}
	return "(null)"
}

// vprintf is CUDA's, which returns the number of arguments.
func vprintf(b *vm.Builder) []vm.Reg {
	format, args := b.PointerArg(0)[0], b.PointerArg(1)[0]
	return b.PerThread(func(t vm.Thread) uint64 {
		text := t.Text(t.Value(format))
		if t.IsHeard() {
			t.Print(Sprintf(text, &packedArgs{t, t.Value(args)}))
		}
		return uint64(strings.Count(strings.ReplaceAll(text, "%%", ""), "%"))
	})
}

// A width or precision of more than four digits is not taken for one.
var directive = regexp.MustCompile(`%([-+ #0]*)(\*|\d{0,4})(\.(?:\*|\d{0,4}))?(hh|h|ll|l|z|j|t)?([diuoxXcspeEfFgGaA%])`)

// Sprintf formats as C does.
func Sprintf(format string, args PrintArgs) string {
	star := func(text string) string {
		if strings.HasSuffix(text, "*") {
			return strings.TrimSuffix(text, "*") + strconv.Itoa(int(int32(args.Number(4)))%10000)
		}
		return text
	}
	return directive.ReplaceAllStringFunc(format, func(text string) string {
		parts := directive.FindStringSubmatch(text)
		flags, width, precision, length, verb := parts[1], star(parts[2]), star(parts[3]), parts[4], parts[5]
		if strings.HasPrefix(precision, ".-") {
			precision = ""
		}
		padded := "%" + strings.Repeat("-", strings.Count(flags, "-")) + width
		switch spec := "%" + flags + width + precision; verb {
		case "%":
			return "%"
		case "s":
			return fmt.Sprintf(padded+precision+"s", args.Text())
		case "c":
			return fmt.Sprintf(padded+"s", []byte{byte(args.Number(4))})
		case "p":
			return fmt.Sprintf(padded+"s", fmt.Sprintf("%#x", args.Number(8)))
		case "d", "i":
			return fmt.Sprintf(spec+"d", arith.SignExtend(integerArg(args, length)))
		case "u", "o", "x", "X":
			n, _ := integerArg(args, length)
			return fmt.Sprintf(spec+strings.Replace(verb, "u", "d", 1), n)
		}
		x := math.Float64frombits(args.Number(8))
		if !arith.IsFinite(x) {
			return fmt.Sprintf(padded+"s", nonFinite(x, verb))
		}
		if precision == "" && verb != "a" && verb != "A" {
			precision = ".6"
		}
		return fmt.Sprintf("%"+flags+width+precision+strings.NewReplacer("a", "x", "A", "X").Replace(verb), x)
	})
}

func integerArg(args PrintArgs, length string) (n uint64, bits uint8) {
	bits, isNarrow := map[string]uint8{"hh": 8, "h": 16, "": 32}[length]
	if !isNarrow {
		return args.Number(8), 64
	}
	return args.Number(4) & arith.LowBits(bits), bits
}

func nonFinite(x float64, verb string) string {
	text := "inf"
	if math.IsNaN(x) {
		text = "nan"
	}
	if math.Signbit(x) {
		text = "-" + text
	}
	if verb == strings.ToUpper(verb) {
		return strings.ToUpper(text)
	}
	return text
}
