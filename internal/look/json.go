package look

import (
	"bytes"
	"encoding/json"
)

// JSON lays out a result for a file that people read too: indented, and with < and & as they are.
func JSON[T any](result *T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(result) // results are plain data
	return out.Bytes()
}
