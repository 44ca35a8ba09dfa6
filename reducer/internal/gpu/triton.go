package gpu

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// IsTriton reports whether a kernel was written in Python. Triton computes in every
// lane, and masks only loads and stores.
func IsTriton(kernel *ir.Func) bool {
	return IsPython(kernel.Attachments.Get("dbg").Ref("file").Str("filename"))
}

// IsPython goes by a file's name.
func IsPython(file string) bool { return strings.HasSuffix(file, ".py") }

// tritonFolder matches the folders of the functions that come with Triton and with PyTorch's compiler.
const tritonFolder = `(?:^|/)((?:triton/(?:language|experimental|tools)|torch/_inductor/runtime)(?:/.*)?)`

var inTritonFolder = regexp.MustCompile(tritonFolder + "$")

// MarkTritonFiles puts the folder into the names of Triton's own files, as
// IsToolkitFile could not tell its "math.py" from a user's.
func MarkTritonFiles(m *ir.Module) {
	folderOf := func(name, directory string) string {
		match := inTritonFolder.FindStringSubmatch(directory)
		if match == nil || strings.Contains(name, "/") {
			return ""
		}
		return match[1]
	}
	if !slices.ContainsFunc(m.SourceFiles(), func(f ir.SourceFile) bool { return folderOf(f.Name, f.Directory) != "" }) {
		return
	}
	m.RewriteNodes(func(n *ir.Node) []ir.Field {
		folder := folderOf(n.Str("filename"), n.Str("directory"))
		if n.Kind != "DIFile" || folder == "" {
			return n.Fields
		}
		return []ir.Field{ir.StringField("filename", path.Join(folder, n.Str("filename"))), ir.StringField("directory", "")}
	})
}
