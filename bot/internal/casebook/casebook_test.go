package casebook

import (
	"slices"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/internal/testredis"
)

func TestSimilarCases(t *testing.T) {
	book := New(testredis.Start(t).Client)
	stack := []string{"a", "b", "c", "main"}
	keep := func(repo int64, issue int, f Failure) {
		t.Helper()
		if err := book.Keep(t.Context(), githubapp.Issue{RepoID: repo, Number: issue}, Case{Failure: f}, []byte("zip")); err != nil {
			t.Fatal(err)
		}
	}
	ours := Failure{Signature: "one", Pass: "sroa", Frames: stack}
	keep(1, 2, Failure{Signature: "two", Pass: "sroa", Frames: []string{"a", "b", "c", "other"}})
	keep(1, 3, Failure{Signature: "three", Pass: "gvn", Frames: stack})
	keep(1, 4, Failure{Signature: "four", Pass: "sroa"})
	keep(1, 5, ours)
	keep(1, 5, Failure{Signature: "replaced"})
	keep(1, 6, ours)
	keep(1, 7, ours)
	keep(2, 8, ours) // another repository

	for _, c := range []struct {
		failure Failure
		want    []int
	}{{ours, []int{6, 2}}, {Failure{Signature: "new", Pass: "sroa"}, nil}, {Failure{}, nil}, {Failure{Signature: "at the user's line", FormerSignature: "three"}, []int{3}}} {
		similar, err := book.Similar(t.Context(), githubapp.Issue{RepoID: 1, Number: 7}, c.failure)
		var got []int
		for _, s := range similar {
			got = append(got, s.Issue)
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, %v; want %v", c.failure, got, err, c.want)
		}
	}
}
