package report

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// Findings are the measurements of package analysis.
type Findings struct {
	Limits    []analysis.Usage
	Accesses  []*analysis.Access
	LineBytes uint64
}

func kernelName(f *ir.Func) string { return gpu.SourceName(ir.DisplayName(f.Name)) }

func (f Findings) broken() []analysis.Usage {
	return slices.DeleteFunc(slices.Clone(f.Limits), analysis.Usage.OK)
}

func brokenSentence(u analysis.Usage) string {
	return fmt.Sprintf("%s %s.", prose.Code(kernelName(u.Kernel)), u.Describe())
}

// Text returns the analysis for a terminal.
func (a *Analysis) Text() string {
	f := a.findings
	var paragraphs []string
	for _, u := range f.broken() {
		text := brokenSentence(u) + "\n"
		for _, h := range explain.OfLimit(u) {
			text += fmt.Sprintf("- %s: %s\n", prose.Place(h.At), h.Text)
		}
		paragraphs = append(paragraphs, text)
	}
	if len(paragraphs) == 0 {
		paragraphs = append(paragraphs, "No launch limit is broken.")
	}
	paragraphs = append(paragraphs, f.limitTable(),
		f.accessTable(false, fmt.Sprintf("Global memory, in %d-byte lines for each execution by a warp:", f.LineBytes)),
		f.accessTable(true, "Shared memory, in passes over the banks for each execution by a warp:"))
	return joinParagraphs(append(paragraphs, strings.Join(a.Notes, "\n")))
}

func table(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // into memory
	return text.String()
}

// limitTable leaves out what goes without saying: no memory, and an extent of 1.
func (f Findings) limitTable() string {
	rows := [][]string{{"kernel", "limit", "used", "allowed"}}
	var last *ir.Func
	for _, u := range f.Limits {
		if u.OK() && (u.Used <= 1 && u.Name != analysis.Threads || u.Name == analysis.BlockLocalBytes && u.Limit == nil) {
			continue
		}
		kernel, used, allowed := "", prose.Number(u.Used), "any"
		if last == nil || last.Name != u.Kernel.Name {
			kernel, last = prose.Clean(kernelName(u.Kernel), 60), u.Kernel
		}
		if u.AtLeast {
			used += " or more"
		}
		if u.Limit != nil {
			allowed = fmt.Sprintf("%s (%s)", prose.Number(u.Limit.Value), prose.Clean(u.Limit.Source, 60))
		}
		if !u.OK() {
			allowed += "  BROKEN"
		}
		rows = append(rows, []string{kernel, string(u.Name), used, allowed})
	}
	if len(rows) == 1 {
		return ""
	}
	return table(rows)
}

func (f Findings) accessTable(shared bool, heading string) string {
	const longest = 20
	accesses := slices.DeleteFunc(analysis.BySource(f.Accesses), func(a *analysis.Access) bool { return a.Shared != shared })
	if len(accesses) == 0 {
		return ""
	}
	rows := [][]string{{"place", "function", "access", "average", "ideal", "min", "max", "total", "executions", "in the worst execution"}}
	for _, a := range accesses[:min(len(accesses), longest)] {
		place := "-"
		if a.At.Line != 0 {
			place = fmt.Sprintf("%s:%d:%d", prose.Clean(prose.ShortPath(a.At.File), 80), a.At.Line, a.At.Column)
		}
		rows = append(rows, []string{
			place, prose.Clean(gpu.SourceName(a.At.Function), 40), string(a.Kind), perExecution(a, a.Took), perExecution(a, a.Ideal),
			prose.Number(a.Min), prose.Number(a.Max), prose.Number(a.Took), prose.Number(a.Executions), a.Worst.Pattern(),
		})
	}
	text := heading + "\n" + table(rows)
	if more := len(accesses) - longest; more > 0 {
		text += fmt.Sprintf("and %d more, which --json has\n", more)
	}
	return text
}

func perExecution(a *analysis.Access, total uint64) string {
	return fmt.Sprintf("%.1f", float64(total)/float64(a.Executions))
}

func (p *Page) limitFold() string {
	var list strings.Builder
	for _, u := range p.BrokenLimits {
		list.WriteString("- " + brokenSentence(u) + "\n")
	}
	if list.Len() == 0 {
		return ""
	}
	return fold(prose.Count(uint64(len(p.BrokenLimits)), "other broken limit"), list.String())
}
