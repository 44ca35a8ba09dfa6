// Package thread is an issue as the bot hands it to the reducer: what people
// wrote, pasted and attached, with no Markdown and no links. Both sides tell
// inputs and commands from other text by the rules here.
package thread

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
)

// A Thread has the issue itself first, and then its comments in order.
type Thread []Post

// A Post is the issue or one comment. All of it is untrusted.
type Post struct {
	// Asks is set for the comment with the /reduce line.
	Asks bool `json:"asks,omitempty"`
	// Prose is what the writer says, with the title and with inline code.
	Prose string `json:"prose,omitempty"`
	// Logs are the pieces of code that are no input: commands, and what they printed.
	Logs  []string `json:"logs,omitempty"`
	Files []File   `json:"files,omitempty"`
}

// A File was attached, linked or pasted.
type File struct {
	Name string `json:"name"`
	// Unnamed is set if the name is ours, as the file was pasted without one.
	Unnamed bool   `json:"unnamed,omitempty"`
	Content []byte `json:"-"`
}

const indexName = "thread.json"

func entryName(post, file int) string { return fmt.Sprintf("%d/%d", post, file) }

// Pack returns the thread as a zip.
func (t Thread) Pack() ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	add := func(name string, content []byte) error {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = entry.Write(content)
		}
		return err
	}
	index, _ := json.Marshal(t) // plain data
	if err := add(indexName, index); err != nil {
		return nil, err
	}
	for p, post := range t {
		for f, file := range post.Files {
			if err := add(entryName(p, f), file.Content); err != nil {
				return nil, err
			}
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

// Unpack reads what Pack wrote.
func Unpack(packed []byte) (Thread, error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, err
	}
	index, err := fs.ReadFile(archive, indexName)
	if err != nil {
		return nil, err
	}
	var t Thread
	if err := json.Unmarshal(index, &t); err != nil {
		return nil, err
	}
	for p, post := range t {
		for f := range post.Files {
			post.Files[f].Content, err = fs.ReadFile(archive, entryName(p, f))
			if err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}
