package workflow

import (
	"os"
	"strings"
	"testing"
)

func TestAnAnnotationsTextStaysText(t *testing.T) {
	var log strings.Builder
	Annotation{Level: Error, File: "a,line=1::b.cu", Line: 7, Title: "50%: x", Message: "one\r\n::warning::two %0A"}.Print(&log)
	Annotation{Level: Notice, File: "a.cu", Title: "no line"}.Print(&log)
	const want = "::error file=a%2Cline=1%3A%3Ab.cu,line=7,title=50%25%3A x::one%0D%0A::warning::two %250A\n::notice title=no line::\n"
	if log.String() != want {
		t.Errorf("got %q", log.String())
	}
}

func TestScriptsDoNotGetTheToken(t *testing.T) {
	t.Setenv("GITHUB_TOKEN", "secret")
	t.Setenv("CUDA_HOME", "/cuda")
	if got, err := Output(t.Context(), "", Bash(`echo "$GITHUB_TOKEN$CUDA_HOME"`)...); got != "/cuda" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestGitReadsACheckoutOfAnotherUser(t *testing.T) {
	dir := t.TempDir()
	if _, err := Git(t.Context(), dir, "init", "-q"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	if _, err := Git(t.Context(), dir, "ls-files"); err != nil {
		t.Error(err)
	}
}
