package report

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

const maxCommandRunes = 4000

// inputSizeRows measures the input of a command.
func (p *Page) inputSizeRows() (rows [][3]string) {
	if p.Before.Instructions > 0 && p.After.Instructions > 0 { // those of machine IR are not counted
		rows = append(rows, [3]string{"Instructions", prose.Number(uint64(p.Before.Instructions)), prose.Number(uint64(p.After.Instructions))})
	}
	if p.Before.Lines > 0 { // an object file has none
		rows = append(rows, [3]string{"Lines", prose.Number(uint64(p.Before.Lines)), prose.Number(uint64(p.After.Lines))})
	}
	return append(rows, [3]string{"Bytes", prose.Number(p.Before.Bytes), prose.Number(p.After.Bytes)})
}

func (p *Page) commandText() string {
	if p.Command == "" {
		return ""
	}
	return "Command: " + prose.Clean(p.Command, maxCommandRunes) + "\n"
}

func (p *Page) commandFence() string {
	if p.Command == "" {
		return ""
	}
	return prose.Fence("sh", prose.Clean(p.Command, maxCommandRunes))
}

// reducedLanguage says what to call the reduced input, and how to highlight it.
func (p *Page) reducedLanguage() (noun, language string) {
	switch kind := command.LanguageOf(p.Input); {
	case p.Input == "" || kind == command.IR:
		return "IR", "llvm"
	case kind == command.MLIR:
		return "IR", "mlir"
	case kind == command.C:
		return "source", "cpp"
	case kind == command.MIR:
		return "MIR", "yaml"
	case kind == command.Python:
		return "source", "python"
	}
	return "source", ""
}

func (p *Page) versionLine() string {
	if p.ToolVersion == "" {
		return ""
	}
	return "Version: " + prose.Code(p.ToolVersion)
}

func (p *Page) replayArguments() []string {
	if len(p.ReplayArguments) == 0 {
		return nil
	}
	return []string{prose.Clean(command.Join(p.ReplayArguments), maxCommandRunes)}
}
