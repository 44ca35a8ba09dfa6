package intake

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/markdown"
	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

// place is where a linked file lies, and so how it is fetched.
type place int

const (
	attached place = iota
	inRepository
	inRelease
	onExplorer // Compiler Explorer
)

// role is what a file's name suggests.
type role int

const (
	unnamed   role = iota // its first bytes decide
	archive               // case.zip, or case.zip.txt, renamed to get past GitHub's list of types
	input                 // IR or source
	script                // a .sh or a command file
	manifest              // launch.json, or a recording's memory
	companion             // a header or a buffer
	log                   // fetched last
	media                 // never fetched
)

// A link is a file that a post points at.
type link struct {
	url   string
	name  string // untrusted
	role  role
	place place
	// path is REF/PATH in a repository, TAG/NAME in a release, and the API's URL on Compiler Explorer.
	path string
}

var (
	// roles are tried in order on a name without its wrapping.
	roles = []struct {
		role
		name *regexp.Regexp
	}{
		{media, regexp.MustCompile(`(?i)\.(png|jpe?g|gif|svg|webp|bmp|mp4|mov|webm|pdf)$`)},
		{script, regexp.MustCompile(`(?i)(\.sh|^command)$`)},
		{manifest, regexp.MustCompile(`(?i)(^launch\.json|\.memory)$`)},
		{companion, regexp.MustCompile(`(?i)\.(h|hpp|cuh|inc|bin|json|rsp|image|globals|output)$`)},
		{log, regexp.MustCompile(`(?i)(^|[._-])(logs?|stderr|stdout|screenshots?)(\.(tar|tgz))?$`)},
	}
	archiveName = regexp.MustCompile(`(?i)\.(zip|gz|tgz|tar|xz|zst|bz2|7z)(\.txt)?$`)

	// Matching raw text covers Markdown links, HTML links and bare URLs alike.
	anyURL       = regexp.MustCompile("https?://[^\\s<>()\\[\\]\"'`|]+")
	explorerPath = regexp.MustCompile(`^/z/([\w-]+)/?$`)
)

// bareName is the name that the file had on the reporter's machine.
func (l link) bareName() string { return thread.BareName(l.name) }

// isNamed reports whether the name says that the file is a case, or the main part of one.
func (l link) isNamed() bool { return l.role == archive || l.role == input || l.role == manifest }

func (l link) roleByName() role {
	if thread.FamilyOf(l.bareName()) != thread.NoInput {
		return input
	}
	for _, r := range roles {
		if r.name.MatchString(l.bareName()) {
			return r.role
		}
	}
	if archiveName.MatchString(l.name) && !strings.HasSuffix(l.name, ".txt.gz") {
		return archive
	}
	return unnamed
}

// links returns the files that a post points at, in order, and those that look like a case but are out of reach.
func (f Finder) links(body string) (links []link, unread []Unread) {
	for _, match := range anyURL.FindAllString(markdown.WithoutComments(body), -1) {
		u, err := url.Parse(strings.TrimRight(match, ".,;:!?*_~"))
		if err != nil || u.User != nil || len(links)+len(unread) >= 2*MaxFiles {
			continue
		}
		pointsAtLines := strings.HasPrefix(u.Fragment, "L")
		switch l, ok := f.classify(u); {
		case l.role == media:
		case ok:
			links = append(links, l)
		case explorerHost.MatchString(u.Host) && l.place == onExplorer:
			unread = append(unread, Unread{Name: u.Host + u.Path, Why: ExplorerNotAllowed})
		case explorerHost.MatchString(u.Host):
			unread = append(unread, Unread{Name: u.Host + u.Path, Why: NotAShortLink})
		case sharingHost.MatchString(u.Host), looksLikeACase(l, u) && !pointsAtLines:
			unread = append(unread, Unread{Name: u.Host + u.Path, Why: OtherHost})
		}
	}
	return links, unread
}

var (
	explorerHost = regexp.MustCompile(`(^|\.)(godbolt\.org|compiler-explorer\.com)$`)
	sharingHost  = regexp.MustCompile(`^(gist\.|pastebin\.|paste\.|dpaste\.|drive\.google\.|colab\.|(www\.)?dropbox\.|1drv\.ms|mega\.nz|we\.tl)`)
)

// looksLikeACase leaves out source in a repository, which people link to discuss it.
func looksLikeACase(l link, u *url.URL) bool {
	family := thread.FamilyOf(l.bareName())
	return l.role == archive || family == thread.IR || family == thread.MLIR || l.role == input && !strings.Contains(u.Path, "/blob/")
}

func (f Finder) classify(u *url.URL) (link, bool) {
	pointsAtLines := u.Fragment != ""
	u.Fragment = ""
	l := link{url: u.String(), name: path.Base(u.Path)}
	l.role = l.roleByName()
	if l.place, l.path = f.ownPath(u); l.path != "" {
		// People link source files to discuss them.
		family := thread.FamilyOf(l.bareName())
		return l, !pointsAtLines && (l.role == archive || family == thread.IR || family == thread.MLIR || l.place == inRelease)
	}
	if id := explorerPath.FindStringSubmatch(u.Path); id != nil {
		l.place, l.role, l.name = onExplorer, unnamed, u.Host+u.Path
		// Each subdomain of godbolt.org knows every short link, and an operator need allow only one.
		for _, host := range []string{u.Host, u.Host[strings.Index(u.Host, ".")+1:]} {
			if api := (&url.URL{Scheme: u.Scheme, Host: host, Path: "/api/shortlinkinfo/" + id[1]}); f.Origins.IsAttachment(api) {
				l.path = api.String()
				return l, true
			}
		}
		return l, false
	}
	return l, f.Origins.IsAttachment(u) && strings.Trim(u.Path, "/") != ""
}

// ownPath recognises a file of the issue's own repository. The host is not
// looked at, as the file is then asked of the API, on Enterprise Server too.
func (f Finder) ownPath(u *url.URL) (place, string) {
	prefix := "/" + f.Issue.Owner + "/" + f.Issue.Repo + "/"
	if len(u.Path) < len(prefix) || !strings.EqualFold(u.Path[:len(prefix)], prefix) || path.Clean(u.Path) != u.Path {
		return attached, ""
	}
	rest := u.Path[len(prefix):]
	if u.Host == "raw.githubusercontent.com" {
		rest = "raw/" + rest
	}
	if asset, ok := strings.CutPrefix(rest, "releases/download/"); ok && strings.Contains(asset, "/") {
		return inRelease, asset
	}
	if view, file, _ := strings.Cut(rest, "/"); (view == "blob" || view == "raw") && strings.Contains(file, "/") {
		return inRepository, strings.TrimPrefix(strings.TrimPrefix(file, "refs/heads/"), "refs/tags/")
	}
	return attached, ""
}
