package proof

import (
	"archive/zip"
	"bytes"
	"cmp"
	_ "embed"
	"io/fs"
	"path"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// images has what llc made of the launches. go test -update writes it.
//
//go:embed images.zip
var images []byte

func imageName(l *launch.Launch, arch string) string {
	return path.Join(cmp.Or(l.Target().CPU, arch), l.Kernel)
}

// image returns nil for a GPU of AMD's that is not in the archive, for which ROCm's own LLVM then compiles.
func image(l *launch.Launch, arch string) []byte {
	archive, err := zip.NewReader(bytes.NewReader(images), int64(len(images)))
	if err != nil {
		return nil
	}
	data, _ := fs.ReadFile(archive, imageName(l, arch))
	return data
}
