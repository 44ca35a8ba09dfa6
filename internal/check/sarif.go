package check

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/look"
)

// SARIF returns the result as a log of SARIF 2.1.0, for GitHub's code scanning. The version is that of gpu-reduce.
func (r *Result) SARIF(version string) []byte {
	run := sarifRun{Results: []sarifResult{}, Invocations: []sarifInvocation{r.invocation()}}
	rules := []sarifRule{}
	for _, f := range r.Findings {
		result := f.sarifResult(r.Baseline != "")
		result.RuleIndex = slices.IndexFunc(rules, func(rule sarifRule) bool { return rule.ID == f.Kind })
		if result.RuleIndex < 0 {
			result.RuleIndex, rules = len(rules), append(rules, ruleOf(f.Kind))
		}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver = sarifDriver{Name: "gpu-reduce", Version: version, InformationURI: home, Rules: rules}
	return look.JSON(&sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

const (
	home        = "https://github.com/gpu-reduce/gpu-reduce"
	kindsPage   = home + "/blob/main/docs/emulator.md"
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

func ruleOf(kind string) sarifRule {
	return sarifRule{
		ID: kind, HelpURI: kindsPage,
		ShortDescription: sarifText{"GPU code: " + kind},
		FullDescription:  sarifText{fmt.Sprintf("The emulator met a finding of the kind %s while it ran the project's tests.", kind)},
		Help:             sarifText{"Run gpu-reduce check to get a reduced case, and gpu-reduce replay to run that. The kinds are described at " + kindsPage},
	}
}

// invocation is successful if all was judged or acknowledged, whatever was found.
func (r *Result) invocation() sarifInvocation {
	isWhole := r.isWhole() && !r.Capped
	in := sarifInvocation{ExecutionSuccessful: isWhole}
	notify := func(level, sentence string) {
		in.Notifications = append(in.Notifications, sarifNotification{level, sarifText{unlinked(look.Plain(sentence))}})
	}
	if !isWhole || r.ExitStatus != 0 {
		notify("error", r.Headline())
	}
	for _, u := range r.Unjudged {
		notify("warning", unjudgedHeading+": "+u.sentence())
	}
	for _, note := range r.Notes {
		notify("note", note)
	}
	return in
}

func (f Finding) sarifResult(hasBaseline bool) sarifResult {
	result := sarifResult{
		RuleID: f.Kind, Level: "error", Locations: []sarifLocation{{Physical: f.physical()}},
		PartialFingerprints: map[string]string{"gpuReduce/v1": f.Fingerprint}, OccurrenceCount: f.Launches + f.Calls,
	}
	if f.Suspect {
		result.Level = "warning"
	}
	if f.Known {
		result.BaselineState, result.Suppressions = "unchanged", []sarifSuppression{{"external", "It is in the baseline."}}
	} else if hasBaseline {
		result.BaselineState = "new"
	}
	lines := []string{unlinked(f.Title) + "."}
	for _, h := range f.Hints {
		if h.Line == 0 {
			lines = append(lines, unlinked(h.Text))
			continue
		}
		id := len(result.Related) + 1
		result.Related = append(result.Related, sarifLocation{ID: id, Physical: h.physical(), Message: &sarifText{unlinked(h.Text)}})
		// GitHub shows a related location only where the message links it.
		lines = append(lines, fmt.Sprintf("[%s](%d): %s", linkEscapes.Replace(h.String()), id, unlinked(h.Text)))
	}
	result.Message.Text = strings.Join(lines, "\n")
	return result
}

var linkEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)

// unlinked keeps text such as table[i](2) from being read as a link.
func unlinked(text string) string { return strings.ReplaceAll(text, "](", "] (") }

// physical gives the root for a place with no file, since GitHub refuses a result that has none.
func (p Place) physical() (at sarifPhysical) {
	link := url.URL{Path: cmp.Or(p.File, ".")}
	if path.IsAbs(p.File) {
		link.Scheme = "file"
	} else {
		at.Artifact.BaseID = "%SRCROOT%"
	}
	at.Artifact.URI, at.Region.StartLine = link.String(), max(p.Line, 1)
	return at
}
