package caseio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A history lies beside the launch.json of its last launch, which is a case without
// it too. A failure of the host's calls has only the history.
const (
	historyName = "history.json"
	maxSteps    = 1 << 10
	maxEarlier  = 16 // launches
)

type historyFile struct {
	Version int         `json:"version"`
	Steps   []stepEntry `json:"steps"`
	// Sources has the files of the host's lines, by their names there.
	Sources map[string]string `json:"sources,omitempty"`
}

type stepEntry struct {
	launch.Step
	Case string `json:"case,omitzero"` // the folder of an earlier launch
}

func (w *caseWriter) addHistory(c *cases.Case) error {
	file := historyFile{Version: manifestVersion, Sources: map[string]string{}}
	for i, s := range c.History {
		entry := stepEntry{Step: s}
		if s.Launch != nil {
			entry.Case = fmt.Sprintf("step-%d", i)
			earlier, err := layOut(&cases.Case{Launch: s.Launch, Sources: c.Sources}, nil)
			if err != nil {
				return err
			}
			for name, data := range earlier {
				w.files[path.Join(entry.Case, name)] = data
			}
		}
		file.Steps = append(file.Steps, entry)
		for _, name := range []string{s.At.File, s.In.File} {
			if text, held := c.Sources[name]; held && file.Sources[name] == "" {
				file.Sources[name] = w.addHostSource(name, text)
			}
		}
	}
	text, err := formatManifest(&file)
	w.files[historyName] = launch.BytesOf(text)
	return err
}

// addHostSource stores a source, unless it is there as one of the kernel's.
func (w *caseWriter) addHostSource(name string, text []byte) string {
	base := path.Base(name)
	if old := w.files[base]; old != nil && bytes.Equal(old.Read(0, old.Size()), text) {
		return base
	}
	ext := extension.FindString(base)
	return w.add(strings.TrimSuffix(base, ext), ext, launch.BytesOf(text))
}

// readHistory adds the folder's history to a case, which has its launch if there is one.
func (f *folder) readHistory(ctx context.Context, c *cases.Case) error {
	doc, err := f.parsed(ctx, historyName)
	if err != nil {
		return err
	}
	var file historyFile
	if err := doc.decode(&file, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	switch {
	case file.Version > manifestVersion:
		return doc.faultf("version", "%d is newer than this gpu-reduce, which reads version %d; update gpu-reduce", file.Version, manifestVersion)
	case len(file.Steps) == 0 || len(file.Steps) > maxSteps:
		return doc.faultf("steps", "has %d steps; give from 1 to %d, or remove the file", len(file.Steps), maxSteps)
	}
	if c.Sources == nil {
		c.Sources = map[string][]byte{}
	}
	launches := 0
	for i, entry := range file.Steps {
		field := fmt.Sprintf("steps[%d]", i)
		taker := c.Launch
		if i < len(file.Steps)-1 {
			taker = nil
		}
		if entry.Case != "" {
			launches++
			if launches > maxEarlier || i == len(file.Steps)-1 {
				return doc.faultf(field+".case", "a history holds at most %d earlier launches, and its last one is in launch.json", maxEarlier)
			}
			earlier, err := f.readEarlier(ctx, entry.Case)
			if err != nil {
				return doc.blame(field+".case", err)
			}
			entry.Launch, taker = earlier.Launch, earlier.Launch
			maps.Copy(c.Sources, earlier.Sources)
		}
		if err := checkStep(&entry.Step, taker, c.History); err != nil {
			return doc.blame(field, err)
		}
		c.History = append(c.History, entry.Step)
	}
	if last := c.History.Last(); c.Launch == nil && last.Action == launch.Run && last.Request == nil && last.To == nil && last.From == nil {
		return faultf(manifestName, "is missing, and %s ends with its launch", historyName)
	}
	for name, stored := range file.Sources {
		if text, err := f.document(ctx, stored, maxManifestBytes); err == nil { // a case may be shared without its sources
			c.Sources[name] = decodeText(text)
		}
	}
	return nil
}

func (f *folder) readEarlier(ctx context.Context, name string) (*cases.Case, error) {
	dir, inside := cleanName(name)
	if !inside || dir == "." {
		return nil, errors.New("must be a folder inside the case")
	}
	sub := newFolder(f.storage, path.Join(f.dir, dir))
	doc, err := sub.parsed(ctx, manifestName)
	if err != nil {
		return nil, err
	}
	c, err := loadManifest(ctx, sub, doc)
	for file, data := range sub.used {
		f.used[path.Join(dir, file)] = data
	}
	return c, err
}

var actions = []launch.Action{launch.Allocate, launch.Copy, launch.Fill, launch.Run, launch.Free, launch.Touch, launch.Wait, launch.Exit, launch.Map}

func checkStep(s *launch.Step, taker *launch.Launch, before launch.History) error {
	if !slices.Contains(actions, s.Action) {
		return fmt.Errorf("has the action %q; give one of %v", s.Action, actions)
	}
	holds := func(l *launch.Launch, buffer string, offset, size uint64) bool {
		return l != nil && l.Buffer(buffer) != nil && size > 0 && size <= launch.PageSize && offset < l.Buffer(buffer).Data.Size() && size <= l.Buffer(buffer).Data.Size()-offset
	}
	for _, take := range s.Takes {
		switch {
		case take.Step < 0 || take.Step >= len(before):
			return fmt.Errorf("takes from step %d, which is not an earlier one", take.Step)
		case !holds(taker, take.Buffer, take.Offset, take.Size):
			return fmt.Errorf("takes %d bytes at offset %d of %q, which its launch does not have", take.Size, take.Offset, take.Buffer)
		case take.Source != nil && (take.Source.Size != take.Size || !holds(before[take.Step].Launch, take.Source.Buffer, take.Source.Offset, take.Size)):
			return fmt.Errorf("takes %d bytes at offset %d of %q, which the launch of step %d does not have", take.Size, take.Source.Offset, take.Source.Buffer, take.Step)
		}
	}
	return nil
}
