package reducer_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

var update = flag.Bool("update", false, "rewrite the golden reports and reduced cases")

// TestGoldenReductions pins every byte that a reduction of a corpus launch leaves.
// After a change that is meant to show, run it with -update and read the difference.
func TestGoldenReductions(t *testing.T) {
	for _, manifest := range must(filepath.Glob(testenv.Shared(t, "corpus", "launch", "*", "launch.json")))(t) {
		dir := filepath.Dir(manifest)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			var got txtar.Archive
			for _, keep := range []reducer.Keep{reducer.KeepCause, reducer.KeepSite} {
				got.Files = append(got.Files, savedFiles(t, dir, keep)...)
			}
			wantGolden(t, filepath.Base(dir)+".txtar", txtar.Format(&got))
		})
	}
}

// savedFiles reduces a case. Buffers and copied sources stand as their hashes.
func savedFiles(t *testing.T, dir string, keep reducer.Keep) []txtar.File {
	result := reducer.Reduce(t.Context(), load(t, dir), reducer.Options{Keep: keep})
	result.Report.Seconds = 0
	t.Chdir(t.TempDir())
	must(0, result.Save("reduced", ""))(t)
	files := []txtar.File{{Name: string(keep) + "/terminal", Data: []byte(result.Text("reduced"))}}
	for _, entry := range must(os.ReadDir("reduced"))(t) {
		data := must(os.ReadFile(filepath.Join("reduced", entry.Name())))(t)
		switch filepath.Ext(entry.Name()) {
		case ".json", ".md", ".ll":
		default:
			data = fmt.Appendf(nil, "sha256 %x\n", sha256.Sum256(data))
		}
		files = append(files, txtar.File{Name: string(keep) + "/" + entry.Name(), Data: data})
	}
	return files
}

func wantGolden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join(testenv.Root(), "reducer", "testdata", "golden", name)
	if *update {
		must(0, os.WriteFile(path, got, 0o666))(t)
	}
	if changes := diff.Diff(path, must(os.ReadFile(path))(t), "got", got); changes != nil {
		t.Errorf("%s", changes)
	}
}

// TestSignaturesStayAsStored has no -update: servers keep signatures in Redis to find
// duplicates, so a line of signatures.tsv may change only together with a migration.
// It has every failing case of the corpus but heap-corruption, whose symptom varies from run to run.
func TestSignaturesStayAsStored(t *testing.T) {
	for _, tool := range []string{"llc-19", "llc-22", "clang-22", "mlir-opt-22"} {
		testenv.Tool(t, tool)
	}
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join("testdata", "golden", "signatures.tsv")))(t))) {
		name, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := reducer.Replay(t.Context(), load(t, testenv.Shared(t, name)), reducer.Options{}).Report
			if r.Failure == nil || withoutOffsets(r.Failure.Signature) != withoutOffsets(want) {
				t.Errorf("want the signature %q, got %s", want, r.JSON())
			}
		})
	}
}

// withoutOffsets drops the places in a library, which differ between two builds of one LLVM release.
func withoutOffsets(signature string) string {
	return regexp.MustCompile(`\+0x[0-9a-f]+`).ReplaceAllString(signature, "+0x")
}
