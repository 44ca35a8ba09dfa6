package nvptx

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
)

// A ptxStatement is an instruction, a declaration, or a brace that opens or closes a scope:
//
//	@!p ld.global.v2.u32 {a, $0}, [$1+8]
type ptxStatement struct {
	text      string
	guard     string   // "!p"
	opcode    string   // "ld"; ".reg"; "{"
	modifiers []string // "global", "v2", "u32"
	operands  []string // "{a,$0}", "[$1+8]"
}

var (
	ptxComment     = regexp.MustCompile(`//[^\n]*|(?s)/\*.*?\*/`)
	ptxPlaceholder = regexp.MustCompile(`\$\$|\$\{(\d+)(:\w+)?\}`)
	ptxHead        = regexp.MustCompile(`(?s)^(?:@(!?[\w$%]+)\s+)?(\.?\w+)((?:\s*\.[\w:]+)*)(.*)$`)
	ptxOperand     = regexp.MustCompile(`\{[^}]*\}|\[[^\]]*\]|[^,]+`)
)

func parsePTX(text string) []ptxStatement {
	text = ptxPlaceholder.ReplaceAllStringFunc(ptxComment.ReplaceAllString(text, " "), func(match string) string {
		number, _, _ := strings.Cut(strings.Trim(match, "${}"), ":")
		return "$" + number
	})
	var statements []ptxStatement
	for {
		text = strings.TrimLeft(text, " \t\r\n;")
		switch {
		case text == "":
			return statements
		case text[0] == '{' || text[0] == '}':
			statements, text = append(statements, ptxStatement{opcode: text[:1]}), text[1:]
		default:
			var line string
			line, text, _ = strings.Cut(text, ";")
			statements = append(statements, parsePTXStatement(line))
		}
	}
}

func parsePTXStatement(line string) ptxStatement {
	s := ptxStatement{text: strings.Join(strings.Fields(line), " ")}
	match := ptxHead.FindStringSubmatch(line)
	if match == nil {
		s.refuse()
	}
	unspaced := func(text string) string { return strings.Join(strings.Fields(text), "") }
	s.guard, s.opcode, s.modifiers = match[1], match[2], strings.Split(unspaced(match[3]), ".")[1:]
	s.operands = ptxOperand.FindAllString(unspaced(match[4]), -1)
	return s
}

func (s *ptxStatement) refuse() { vm.Unsupported("the inline PTX %.80q", s.text) }

func (s *ptxStatement) operand(i int) string {
	if i >= len(s.operands) {
		s.refuse()
	}
	return s.operands[i]
}

// take removes the first of the given modifiers that the statement has, and
// returns it or "". A statement is understood only if none is left over.
func (s *ptxStatement) take(choices ...string) string {
	return s.takeIf(func(modifier string) bool { return slices.Contains(choices, modifier) })
}

func (s *ptxStatement) takeIf(wanted func(string) bool) string {
	for i, modifier := range s.modifiers {
		if wanted(modifier) {
			s.modifiers = slices.Delete(s.modifiers, i, i+1)
			return modifier
		}
	}
	return ""
}

func (s *ptxStatement) takeMode() (mode arith.Mode) {
	s.modifiers = slices.DeleteFunc(s.modifiers, mode.Set)
	return mode
}

// A ptxType is one number, or for f16x2 and bf16x2 two in one register.
type ptxType struct {
	arith.Number
	count uint8
}

func (t ptxType) width() uint8 { return t.Bits * t.count }

var ptxTypes = func() map[string]ptxType {
	types := map[string]ptxType{
		"pred": {arith.Number{Bits: 1}, 1},
		"f16":  {arith.Half.Number(), 1}, "f16x2": {arith.Half.Number(), 2},
		"bf16": {arith.BFloat.Number(), 1}, "bf16x2": {arith.BFloat.Number(), 2},
		"f32": {arith.Single.Number(), 1}, "f64": {arith.Double.Number(), 1},
	}
	for _, bits := range []uint8{8, 16, 32, 64} {
		for _, kind := range []string{"b", "u", "s"} {
			types[kind+strconv.Itoa(int(bits))] = ptxType{arith.Number{Bits: bits, Signed: kind == "s"}, 1}
		}
	}
	return types
}()

func (s *ptxStatement) takeType() ptxType {
	name := s.takeIf(func(modifier string) bool { return ptxTypes[modifier].count != 0 })
	if name == "" {
		s.refuse()
	}
	return ptxTypes[name]
}

// ptxElements returns the members of a vector operand, or else the operand itself.
func ptxElements(operand string) []string {
	return strings.Split(strings.Trim(operand, "{}"), ",")
}

// ptxLiteral returns the bits of an immediate operand of type t.
func ptxLiteral(text string, t ptxType) (uint64, bool) {
	if len(text) > 2 && text[0] == '0' && strings.ContainsRune("fFdD", rune(text[1])) {
		bits, err := strconv.ParseUint(text[2:], 16, 64)
		if written := map[int]*arith.Format{10: arith.Single, 18: arith.Double}[len(text)]; t.Format != nil && written != nil && written != t.Format {
			bits = t.Format.Encode(written.Decode(bits))
		}
		return bits, err == nil
	}
	if t.Format != nil && strings.ContainsAny(text, ".") {
		v, err := strconv.ParseFloat(text, 64)
		return t.Format.Encode(v), err == nil
	}
	digits, negative := strings.CutPrefix(strings.TrimSuffix(text, "U"), "-")
	n, err := strconv.ParseUint(digits, 0, 64)
	if negative {
		n = -n
	}
	return n, err == nil && (t.Format == nil || n == 0)
}
