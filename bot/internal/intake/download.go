package intake

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

func (f Finder) download(ctx context.Context, l link, room int) (content []byte, err error) {
	source := attachment.Link{URL: l.url, Name: l.name}
	switch l.place {
	case attached:
		content, err = f.Origins.Download(ctx, source, attachment.MaxBytes)
	case onExplorer:
		content, err = f.Origins.Download(ctx, attachment.Link{URL: l.path, Name: l.name}, attachment.MaxBytes)
	case inRepository:
		content, err = f.repositoryFile(ctx, l.path)
	case inRelease:
		content, source.URL, err = f.Repository.ReleaseAsset(ctx, f.Issue, path.Dir(l.path), l.name, MaxBytes)
		if err == nil && source.URL != "" {
			content, err = f.Origins.Download(ctx, source, MaxBytes)
		}
	}
	switch {
	case errors.Is(err, githubapp.ErrNoFile):
		return nil, &attachment.Error{Link: source, Problem: attachment.NotInRepository, Detail: err.Error()}
	case errors.Is(err, githubapp.ErrFileTooLarge) || len(content) > room:
		return nil, &attachment.Error{Link: source, Problem: attachment.TooLarge, Detail: "over the size limit"}
	}
	return content, err
}

// repositoryFile tries each way to split REF/PATH, since a branch's name may have slashes.
func (f Finder) repositoryFile(ctx context.Context, refAndPath string) ([]byte, error) {
	const longestRef = 4
	parts := strings.Split(refAndPath, "/")
	for n := 1; n < len(parts) && n <= longestRef; n++ {
		content, err := f.Repository.File(ctx, f.Issue, path.Join(parts[:n]...), path.Join(parts[n:]...), MaxBytes)
		if !errors.Is(err, githubapp.ErrNoFile) {
			return content, err
		}
	}
	return nil, githubapp.ErrNoFile
}
