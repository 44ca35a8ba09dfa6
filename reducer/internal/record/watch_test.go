package record_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/cudart"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

func TestALateFailureOnAGPUIsSavedByASecondRun(t *testing.T) {
	app, scratch := byNvcc()(t, 12, absolute(t, "testdata/late.cu"))[0], t.TempDir()
	library, err := shim.Load(t.Context(), cudart.Library(), scratch)
	must(t, err)
	socket := filepath.Join(scratch, "socket")
	device, err := record.Listen(t.Context(), socket, record.Options{NoGPU: true}, func(string) []*ir.Module { return nil })
	must(t, err)
	for _, entry := range library.Environment(socket) {
		key, value, _ := strings.Cut(entry, "=")
		t.Setenv(key, value)
	}
	mark := filepath.Join(scratch, "ran")

	s, err := record.Run(t.Context(), []string{app, mark}, record.Options{Dir: filepath.Join(scratch, "case")})
	if err == nil || !strings.Contains(err.Error(), "--launch 6") || len(s.Cases) != 0 || s.Failure == "" {
		t.Errorf("a failure that does not come again: got %v and %+v", err, s)
	}

	s, output := run(t, record.Options{}, app, mark)
	if strings.Count(output, "started") != 1 || s.Failure != "" || len(s.Cases) != 0 {
		t.Errorf("no failure: got %+v\n%s", s, output)
	}

	s, output = run(t, record.Options{}, app, mark, "always")
	wantIn(t, output, "launch 6, of `mark`", "running the program again")
	if l := onlyCase(t, s); l.Args[1].Bits != 100<<20 || l.Buffers[0].Data.Read(5, 1)[0] != 1 || l.StackBytes != 4096 {
		t.Errorf("got %+v", l)
	}
	_, err = device.Close()
	must(t, err)
}
