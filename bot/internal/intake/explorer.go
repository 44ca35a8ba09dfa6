package intake

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

// explorerState is the part that we use of Compiler Explorer's /api/shortlinkinfo.
type explorerState struct {
	Sessions []struct {
		Language  string `json:"language"`
		Source    string `json:"source"`
		Compilers []struct {
			ID      string `json:"id"`
			Options string `json:"options"`
		} `json:"compilers"`
	} `json:"sessions"`
}

// addExplorer gives the post each editor that has a compiler of ours, with the commands. It reports whether there was one.
func (p *post) addExplorer(answer []byte) (added bool) {
	var state explorerState
	if json.Unmarshal(answer, &state) != nil {
		return false
	}
	for _, session := range state.Sessions {
		var name string
		for _, compiler := range session.Compilers {
			extension := extensions[session.Language]
			if strings.Contains(compiler.ID, "hip") {
				extension = ".hip"
			}
			tool := explorerTool(compiler.ID, extension)
			if tool == "" {
				continue
			}
			if name == "" {
				name = fmt.Sprintf("example-%d%s", len(p.Files)+1, extension)
				p.Files = append(p.Files, thread.File{Name: name, Content: []byte(session.Source)})
			}
			p.Logs, added = append(p.Logs, strings.Join(strings.Fields(tool+" "+compiler.Options+" "+name), " ")), true
		}
	}
	return added
}

// explorerTool maps ids such as llctrunk, opt1810 and clang_assertions_trunk to a command.
func explorerTool(id, extension string) string {
	switch {
	case extension == "":
		return ""
	case extension == ".mlir" && strings.Contains(id, "translate"):
		return "mlir-translate"
	case extension == ".mlir":
		return "mlir-opt"
	case strings.Contains(id, "clang") || strings.HasPrefix(id, "cltrunk") || extension == ".hip":
		return "clang -S"
	case strings.HasPrefix(id, "nvcc"):
		return "nvcc -c"
	case extension == ".ll" && strings.Contains(id, "llc"):
		return "llc"
	case extension == ".ll" && strings.Contains(id, "opt"):
		return "opt -S"
	}
	return ""
}
