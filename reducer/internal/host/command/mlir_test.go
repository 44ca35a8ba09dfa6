package command

import (
	"strings"
	"testing"
)

const printed = `#blocked = #ttg.blocked<{order = [0]}>
module {
  tt.func @f() {
    tt.return
  }
}

{-#
  external_resources: {
    mlir_reproducer: {
      pipeline: "builtin.module(cse, canonicalize{ top-down=true})",
      verify_each: true
    }
  }
#-}
`

func TestReproducerIsFoundInALog(t *testing.T) {
	log := "module load cuda\nerror: no\n" + printed + "note: Pipeline failed\n"
	stamped := "12:00:01 " + strings.ReplaceAll(log, "\n", "\n12:00:02 ")
	for _, text := range []string{printed, log, stamped} {
		r := FindMLIRReproducer(text)
		if r == nil || r.Text != printed || r.Pipeline != "builtin.module(cse, canonicalize{ top-down=true})" || strings.Contains(r.Module, "{-#") || r.Tool() != TritonOpt {
			t.Errorf("got %+v of\n%s", r, text)
		}
	}
	if r := FindMLIRReproducer(printed[:len(printed)-20]); r != nil {
		t.Errorf("got %+v of half a reproducer", r)
	}
}
