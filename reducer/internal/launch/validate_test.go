package launch

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

const testModule = `target triple = "nvptx64-nvidia-cuda"
%pair = type { i64, i8 }
@table = global [4 x i32] zeroinitializer
@open = external global [0 x i32]
@tile = addrspace(3) global i32 undef
declare void @elsewhere()
define void @helper() {
  ret void
}
define ptx_kernel void @_Z5scalePfi(ptr %p, i64 %n, ptr byval(%pair) %s, i1 %flag, half %h, ptr addrspace(3) %local) {
  ret void
}
`

func testLaunch(t *testing.T, module string) *Launch {
	t.Helper()
	m, err := ir.Parse(module)
	if err != nil {
		t.Fatal(err)
	}
	return &Launch{
		Module: m, Kernel: "_Z5scalePfi", Grid: Dim{2, 1, 1}, Block: Dim{32, 1, 1},
		Buffers: []Buffer{{Name: "input", Address: 0x1000, Data: Zeros(16)}, {Name: "output", Address: 0x1010, Data: Zeros(8), Expect: Zeros(8)}},
		Globals: []Global{{Name: "table", Data: Zeros(16)}, {Name: "open", Data: Zeros(40)}},
		Args: []Arg{
			{Kind: BufferArg, Buffer: "input"}, {Kind: I64Arg, Bits: math.MaxUint64}, {Kind: BytesArg, Bytes: make([]byte, 16)},
			{Kind: I8Arg, Bits: 1}, {Kind: BytesArg, Bytes: make([]byte, 2)}, {Kind: PointerArg},
		},
	}
}

func TestValidLaunches(t *testing.T) {
	for name, edit := range map[string]func(*Launch){
		"as it is":        func(*Launch) {},
		"no kernel named": func(l *Launch) { l.Kernel = "" },
		"beyond a device": func(l *Launch) {
			l.Block, l.Grid, l.SharedBytes = Dim{2048, 1, 1}, Dim{math.MaxUint32, 70000, 1}, 1<<20
		},
		"address as an integer": func(l *Launch) { l.Args[1] = Arg{Kind: BufferArg, Buffer: "output", Offset: -4} },
		"pointer as bytes":      func(l *Launch) { l.Args[0] = Arg{Kind: BytesArg, Bytes: make([]byte, 8)} },
		"for a CPU": func(l *Launch) {
			l.Module = testLaunch(t, strings.NewReplacer("ptx_kernel ", "", "nvptx64-nvidia-cuda", "x86_64-linux").Replace(testModule)).Module
		},
	} {
		l := testLaunch(t, testModule)
		edit(l)
		if err := l.Validate(); err != nil || l.Func() == nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestInvalidLaunches(t *testing.T) {
	twoKernels := testLaunch(t, testModule+"define ptx_kernel void @other() {\n  ret void\n}").Module
	for want, edit := range map[string]func(*Launch){
		`kernel: the module has no kernel "scale"; did you mean "_Z5scalePfi"?`: func(l *Launch) { l.Kernel = "scale" },
		`kernel: the module has no kernel "main"; choose from "_Z5scalePfi"`:    func(l *Launch) { l.Kernel = "main" },

		`kernel: missing, and the module has 2 kernels`:        func(l *Launch) { l.Module, l.Kernel = twoKernels, "" },
		`kernel: the module only declares "elsewhere"`:         func(l *Launch) { l.Kernel = "elsewhere" },
		`kernel: "helper" is a device function`:                func(l *Launch) { l.Kernel = "helper" },
		`kernel: the module defines no function`:               func(l *Launch) { l.Module = testLaunch(t, "").Module },
		`grid: an extent is 0`:                                 func(l *Launch) { l.Grid[2] = 0 },
		`block: an extent is 0`:                                func(l *Launch) { l.Block[0] = 0 },
		`block: 2147483648 x 2147483648 x 4 threads`:           func(l *Launch) { l.Block = Dim{1 << 31, 1 << 31, 4} },
		`grid: 2147483648 x 2147483648 x 1 blocks`:             func(l *Launch) { l.Grid = Dim{1 << 31, 1 << 31, 1} },
		`shared_bytes: 8589934592 is over`:                     func(l *Launch) { l.SharedBytes = 1 << 33 },
		`buffers[1]: the buffer has no "name"`:                 func(l *Launch) { l.Buffers[1].Name = "" },
		`buffers[1].name: "input" is also`:                     func(l *Launch) { l.Buffers[1].Name = "input" },
		`buffers[1].expect: it has 4 bytes`:                    func(l *Launch) { l.Buffers[1].Expect = Zeros(4) },
		`buffers[1].address: "output" at 0x100f overlaps`:      func(l *Launch) { l.Buffers[1].Address-- },
		`buffers[0].address: "input" at 0x1000 overlaps`:       func(l *Launch) { l.Buffers[1].Address = 0xffc },
		`buffers[1].address: 8 bytes at 0xffffffffffffffff`:    func(l *Launch) { l.Buffers[1].Address = math.MaxUint64 },
		`args: 1 given, but the kernel takes 6: (ptr, i64, %p`: func(l *Launch) { l.Args = l.Args[:1] },
		`args[0]: "buffers" has none named "inptu"; did you`:   func(l *Launch) { l.Args[0].Buffer = "inptu" },
		`args[0]: "i64" does not fit the parameter (ptr)`:      func(l *Launch) { l.Args[0] = l.Args[1] },
		`args[1]: "f64" does not fit the parameter (i64)`:      func(l *Launch) { l.Args[1].Kind = F64Arg },
		`args[2]: 9 bytes are given`:                           func(l *Launch) { l.Args[2].Bytes = make([]byte, 9) },
		`args[2]: "buffer" does not fit the parameter (%pair`:  func(l *Launch) { l.Args[2] = l.Args[0] },
		`args[3]: 0x2 does not fit the parameter (i1)`:         func(l *Launch) { l.Args[3].Bits = 2 },
		`args[4]: "f32" does not fit the parameter (half)`:     func(l *Launch) { l.Args[4].Kind = F32Arg },
		`args[5]: "buffer" does not fit`:                       func(l *Launch) { l.Args[5] = l.Args[0] },
		`globals[0].name: the module has no variable "tables"`: func(l *Launch) { l.Globals[0].Name = "tables" },
		`globals[0].name: @tile is an alias or lies in shared`: func(l *Launch) { l.Globals[0].Name = "tile" },
		`globals[1].name: "table" is also set`:                 func(l *Launch) { l.Globals[1] = l.Globals[0] },
		`globals[0]: 17 bytes are given for @table`:            func(l *Launch) { l.Globals[0].Data = Zeros(17) },
	} {
		l := testLaunch(t, testModule)
		edit(l)
		if err, ok := errors.AsType[*FieldError](l.Validate()); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}
