package record

import (
	"context"
	"os"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// readRules reads Options.Ignore. A file has a rule on each line, and comments that begin with #.
func readRules(ctx context.Context, given []string) (rules []launch.Rule, err error) {
	for _, text := range given {
		path, isFile := strings.CutPrefix(text, "@")
		if info, err := os.Stat(text); !isFile && err == nil && !info.IsDir() { // unless it is a rule too
			_, notRule := failure.ParseRule(text)
			isFile = notRule != nil
		}
		if !isFile {
			rule, err := failure.ParseRule(text)
			if err != nil {
				return nil, &cases.InputError{File: "--ignore", Message: err.Error()}
			}
			rules = append(rules, rule)
			continue
		}
		listed, err := readRuleFile(ctx, path)
		if err != nil {
			return nil, err
		}
		rules = append(rules, listed...)
	}
	return rules, nil
}

func readRuleFile(ctx context.Context, path string) (rules []launch.Rule, err error) {
	text, err := caseio.ReadText(ctx, path)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if strings.TrimSpace(line) == "" {
			continue
		}
		rule, err := failure.ParseRule(line)
		if err != nil {
			return nil, &cases.InputError{File: path, Line: i + 1, Message: err.Error()}
		}
		rules = append(rules, rule)
	}
	return rules, nil
}
