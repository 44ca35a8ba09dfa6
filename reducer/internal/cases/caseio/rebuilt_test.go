package caseio

import (
	"strings"
	"testing"
)

func TestRebuiltKernelTakesThePlaceOfTheOldOne(t *testing.T) {
	c := mustLoad(t, testCase().folder(t))
	fixed := strings.Replace(testModule, "store i32 %n", "store i32 0", 1)
	other := strings.ReplaceAll(testModule, "@scale", "@scale_more")
	rebuilt, err := WithKernelFrom(t.Context(), c, texts{"a.ll": other, "out/b.ll": fixed, "c.ll": "not IR", "notes.txt": "scale"}.folder(t))
	must(t, err)
	if !strings.Contains(rebuilt.Launch.Module.String(), "store i32 0") || strings.Contains(c.Launch.Module.String(), "store i32 0") {
		t.Errorf("got\n%s\nand the case now has\n%s", rebuilt.Launch.Module, c.Launch.Module)
	}

	for want, modules := range map[string]texts{
		"defined by none":           {"a.ll": other},
		"defined by several":        {"a.ll": fixed, "b.ll": fixed},
		"no longer fits the launch": {"a.ll": strings.Replace(fixed, "i32 %n)", "i32 %n, i32 %limit)", 1)},
	} {
		_, err := WithKernelFrom(t.Context(), c, modules.folder(t))
		wantFault(t, err, want)
	}
}
