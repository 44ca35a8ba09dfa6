package casebook

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

const (
	// maxArchiveBytes is far more than a reduced case needs, and spares the book the exceptions.
	maxArchiveBytes = 1 << 20
	topFrames       = 3
	maxSimilar      = 3
)

// Failure is the part of report.json's "failure" that is kept. Its texts are untrusted.
type Failure struct {
	Kind      string `json:"kind"`
	Signature string `json:"signature"`
	// FormerSignature is the one under which the same bug may have been stored.
	FormerSignature string   `json:"former_signature,omitempty"`
	Title           string   `json:"title"`
	File            string   `json:"file,omitempty"`
	Line            int      `json:"line,omitempty"`
	Pass            string   `json:"pass,omitempty"`
	Frames          []string `json:"frames,omitempty"`
}

// Signs reports whether a stored failure has this one's signature, in either form.
func (f *Failure) Signs(stored *Failure) bool {
	return stored.Signature == f.Signature || f.FormerSignature != "" && stored.Signature == f.FormerSignature
}

// TopFrames returns the innermost frames of the stack.
func (f *Failure) TopFrames() []string { return f.Frames[:min(len(f.Frames), topFrames)] }

// place is equal for failures with the same top frames and pass, and "" without them.
func (f *Failure) place() string {
	if f.Pass == "" || len(f.Frames) == 0 {
		return ""
	}
	return f.Pass + "\n" + strings.Join(f.TopFrames(), "\n")
}

// Case is the latest reduced case of an issue.
type Case struct {
	Issue   int     `json:"issue"`
	Failure Failure `json:"failure"`
	// Compiles is set if the case runs a compiler, so that a toolchain can change its outcome.
	Compiles bool   `json:"compiles,omitempty"`
	Property string `json:"property,omitempty"`
	GPU      string `json:"gpu,omitempty"`
	// Origin is the key of the intake candidate that was reduced.
	Origin  string `json:"origin"`
	LitTest string `json:"lit_test,omitempty"`
	URL     string `json:"url"`
}

func keepable(archive []byte) []byte {
	if len(archive) > maxArchiveBytes {
		return nil
	}
	return archive
}

func indexKey(in githubapp.Issue, name, value string) string {
	return repoKey(in, fmt.Sprintf("%s:%.16x", name, sha256.Sum256([]byte(value))))
}

// Keep stores the issue's case in place of an earlier one.
func (b *Book) Keep(ctx context.Context, issue githubapp.Issue, c Case, archive []byte) error {
	c.Issue = issue.Number
	indexes := []string{repoKey(issue, "cases"), indexKey(issue, "signature", c.Failure.Signature)}
	if place := c.Failure.place(); place != "" {
		indexes = append(indexes, indexKey(issue, "place", place))
	}
	_, err := b.redis.TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.Set(ctx, issueKey(issue, "case"), encode(c), caseLife)
		p.Set(ctx, issueKey(issue, "archive"), keepable(archive), caseLife)
		for _, index := range indexes {
			p.ZAdd(ctx, index, redis.Z{Score: float64(c.Issue), Member: c.Issue})
			p.Expire(ctx, index, caseLife)
		}
		return nil
	})
	return err
}

// Case returns the issue's case, or nil.
func (b *Book) Case(ctx context.Context, issue githubapp.Issue) (*Case, error) {
	return load[Case](ctx, b, issueKey(issue, "case"))
}

// Archive returns the issue's reduced case, or nothing if that was too large to keep.
func (b *Book) Archive(ctx context.Context, issue githubapp.Issue) ([]byte, error) {
	archive, err := b.redis.Get(ctx, issueKey(issue, "archive")).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return archive, err
}

// Latest returns the cases of the repository's newest issues.
func (b *Book) Latest(ctx context.Context, in githubapp.Issue, n int) ([]Case, error) {
	return b.list(ctx, in, redis.ZRangeArgs{Key: repoKey(in, "cases"), Start: 0, Stop: n - 1, Rev: true})
}

func (b *Book) list(ctx context.Context, in githubapp.Issue, index redis.ZRangeArgs) ([]Case, error) {
	numbers, err := b.redis.ZRangeArgs(ctx, index).Result()
	var cases []Case
	for _, number := range numbers {
		in.Number, _ = strconv.Atoi(number)
		if c, err := b.Case(ctx, in); err != nil {
			return nil, err
		} else if c != nil {
			cases = append(cases, *c)
		}
	}
	return cases, err
}

// Similar returns a few other issues of the same repository that fail alike:
// those with the signature, then those with the top frames and pass, each oldest first.
func (b *Book) Similar(ctx context.Context, issue githubapp.Issue, f Failure) ([]Case, error) {
	return similar(issue, f, func(l likeness) ([]Case, error) {
		return b.list(ctx, issue, redis.ZRangeArgs{Key: indexKey(issue, l.index, l.value), Start: 0, Stop: 4 * maxSimilar})
	})
}

// A likeness is what the failures of two cases may have in common.
type likeness struct {
	index, value string
	of           func(*Failure) string
}

// similar picks from candidates, which come oldest first and need not have the likeness.
func similar(issue githubapp.Issue, f Failure, candidates func(likeness) ([]Case, error)) ([]Case, error) {
	var found []Case
	signature := func(f *Failure) string { return f.Signature }
	for _, l := range []likeness{{"signature", f.Signature, signature}, {"signature", f.FormerSignature, signature}, {"place", f.place(), (*Failure).place}} {
		if l.value == "" {
			continue
		}
		cases, err := candidates(l)
		if err != nil {
			return nil, err
		}
		for _, c := range cases {
			isNew := c.Issue != issue.Number && !slices.ContainsFunc(found, func(s Case) bool { return s.Issue == c.Issue })
			if isNew && l.of(&c.Failure) == l.value {
				found = append(found, c)
			}
		}
	}
	return found[:min(len(found), maxSimilar)], nil
}
