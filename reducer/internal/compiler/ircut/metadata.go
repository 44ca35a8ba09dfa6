package ircut

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// requiredFields are those without which a node of debug information is refused, or dropped with all the rest.
var requiredFields = map[string][]string{
	"DICompileUnit":              {"language", "sourceLanguageName", "file", "emissionKind"},
	"DIFile":                     {"filename", "directory"},
	"DISubprogram":               {"name", "unit", "spFlags", "isDefinition"},
	"DILocation":                 {"scope", "inlinedAt"},
	"DILexicalBlock":             {"scope"},
	"DILexicalBlockFile":         {"scope", "discriminator"},
	"DILocalVariable":            {"name", "scope"},
	"DILabel":                    {"scope", "name", "file", "line"},
	"DIGlobalVariable":           {"name", "type", "isDefinition"},
	"DIGlobalVariableExpression": {"var", "expr"},
	"DISubroutineType":           {"types"},
	"DIDerivedType":              {"tag", "baseType"},
	"DICompositeType":            {"tag"},
}

// isOptionalField leaves out the parts of an expression and of a flag, which mean something only together.
func isOptionalField(n *ir.Node, f ir.Field) bool {
	if n.Kind == "" {
		return f.Node != nil && f.Node != n && !slices.ContainsFunc(n.Fields, func(f ir.Field) bool { return f.Const != nil })
	}
	return f.Key != "" && !slices.Contains(requiredFields[n.Kind], f.Key)
}

// A field is one of a node's.
type field struct {
	node  *ir.Node
	index int
}

// optionalFields returns those that lead to other nodes first, as each takes much with it.
func optionalFields(m *ir.Module) []field {
	var links, plain []field
	for _, n := range m.Nodes() {
		for i, f := range n.Fields {
			switch {
			case !isOptionalField(n, f):
			case f.Node != nil:
				links = append(links, field{n, i})
			default:
				plain = append(plain, field{n, i})
			}
		}
	}
	return append(links, plain...)
}

func removeFields(e *editor, fields []field) {
	going := map[field]bool{}
	for _, f := range fields {
		going[f] = true
	}
	e.RewriteNodes(func(n *ir.Node) (kept []ir.Field) {
		for i, f := range n.Fields {
			// A line is refused without its file.
			lostFile := f.Key == "line" && going[field{n, slices.IndexFunc(n.Fields, func(f ir.Field) bool { return f.Key == "file" })}]
			if !going[field{n, i}] && !lostFile {
				kept = append(kept, f)
			}
		}
		return kept
	})
}

// namedEntries returns the entries of named metadata that can go one by one.
func namedEntries(m *ir.Module) (entries []*ir.Node) {
	for _, list := range m.Metadata {
		for _, n := range list.Nodes {
			isVersion := slices.ContainsFunc(n.Fields, func(f ir.Field) bool { return f.String() == "Debug Info Version" })
			if len(list.Nodes) > 1 && !isVersion {
				entries = append(entries, n)
			}
		}
	}
	return entries
}

// locatedInstrs returns those with a line that they can do without.
func locatedInstrs(m *ir.Module) []*ir.Instr {
	return instrsWhere(m, func(in *ir.Instr) bool { return !in.IsDebug() && in.Attachments.Get("dbg") != nil })
}

// debugRecords is among the cuts of code, as a record keeps the value that it describes.
func debugRecords() Pass {
	return each("debug records", func(m *ir.Module) []*ir.Instr { return instrsWhere(m, (*ir.Instr).IsDebug) },
		func(_ *editor, records []*ir.Instr) { ir.Erase(records...) })
}

// metadataPasses cut what is left where the failure needs some of the metadata.
func metadataPasses() []Pass {
	return []Pass{
		each("locations", locatedInstrs, func(_ *editor, instrs []*ir.Instr) {
			for _, in := range instrs {
				in.Attachments = in.Attachments.With("dbg", nil)
			}
		}),
		each("named metadata", namedEntries, func(e *editor, entries []*ir.Node) {
			e.FilterNamed(func(_ string, entry *ir.Node) bool { return !slices.Contains(entries, entry) })
		}),
		each("metadata", optionalFields, removeFields),
	}
}

const featuresName = "target-features"

// features bisects the entries of "target-features". Those that choose a version stay if the target must.
func (r *Reduction) features() Pass {
	list := func(m *ir.Module) (all []string) {
		for _, attrs := range functionAttributes(m) {
			a, _ := attrs.Find(featuresName)
			for feature := range strings.SplitSeq(a.Arg(), ",") {
				choosesTarget := !attrs.Has("target-cpu") || strings.HasPrefix(feature, "+ptx")
				if feature != "" && !slices.Contains(all, feature) && (!r.clues.KeepTarget || !choosesTarget) {
					all = append(all, feature)
				}
			}
		}
		return all
	}
	return each("features", list, func(e *editor, going []string) {
		for _, attrs := range functionAttributes(e.Module) {
			a, _ := attrs.Find(featuresName)
			kept := slices.DeleteFunc(strings.Split(a.Arg(), ","), func(feature string) bool { return feature == "" || slices.Contains(going, feature) })
			*attrs = attrs.Without(featuresName)
			if len(kept) > 0 {
				*attrs = append(*attrs, ir.Attr{Name: featuresName, Text: `"` + featuresName + `"="` + strings.Join(kept, ",") + `"`})
			}
		}
		e.trimAttributes(func(ir.Attr) bool { return true }) // which drops the groups that are empty now
	})
}

func functionAttributes(m *ir.Module) (lists []*ir.Attrs) {
	for i := range m.Groups {
		lists = append(lists, &m.Groups[i].Attrs)
	}
	for _, f := range m.Funcs {
		lists = append(lists, &f.Attrs)
	}
	return lists
}
