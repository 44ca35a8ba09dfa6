package reducer_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
)

func TestDoctorNamesTheDisassemblerThatLoadingUses(t *testing.T) {
	dir := t.TempDir()
	bitcode, dis, ran := filepath.Join(dir, "empty.bc"), filepath.Join(dir, "llvm-dis"), filepath.Join(dir, "ran")
	if err := exec.CommandContext(t.Context(), testenv.Tool(t, "llvm-as-19"), "-o", bitcode).Run(); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GPU_REDUCE_LLVM", dir)
	for script, want := range map[string]bool{
		fmt.Sprintf(`[ "$1" = --version ] || : > %s; exec %s "$@"`, ran, testenv.Tool(t, "llvm-dis-19")): true,
		fmt.Sprintf(`[ "$1" = --version ] || : > %s`, ran):                                               false, // it tells no version
	} {
		if err := errors.Join(os.RemoveAll(ran), os.WriteFile(dis, []byte("#!/bin/sh\n"+script+"\n"), 0o777)); err != nil {
			t.Fatal(err)
		}
		if _, err := caseio.ReadModule(t.Context(), bitcode); err != nil {
			t.Fatal(err)
		}
		_, err := os.Stat(ran)
		d := reducer.Diagnose(t.Context())[0]
		if used, named := err == nil, strings.Contains(d.Detail, dis); used != want || named != want || !d.OK {
			t.Errorf("%s: loading used it: %t; doctor says %+v", script, used, d)
		}
	}
}

func TestACommandFindsAnLLVMThatIsNotOnPath(t *testing.T) {
	testenv.Tool(t, "/usr/lib/llvm-22/bin/llc")
	t.Setenv("PATH", "")
	input := filepath.Join(t.TempDir(), "crash.ll")
	const text = "; RUN: /elsewhere/llvm-22/bin/llc -mtriple=nvptx64 %s\ndefine ptr @f() {\n  %p = call ptr @llvm.frameaddress.p0(i32 0)\n  fence syncscope(\"none\") seq_cst\n  ret ptr %p\n}\n"
	if err := os.WriteFile(input, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	c, err := reducer.Load(t.Context(), input)
	if err != nil {
		t.Fatal(err)
	}
	if result := reducer.Replay(t.Context(), c, reducer.Options{}); result.Report.Outcome == "unknown" {
		t.Errorf("got %+v", result.Report)
	}
}
