package launch

// A Mapping is an item of a map clause of OpenMP. Its fields are keys of history.json.
type Mapping struct {
	// Expression is as written, such as "temp[0:n]". A program that was built without -g has none.
	Expression string  `json:"expression,omitzero"`
	Type       MapType `json:"type"`
	Implicit   bool    `json:"implicit,omitzero"` // no clause names it
	// Skipped counts the bytes from where the host's pointer points to the section.
	Skipped int64  `json:"skipped,omitzero"`
	Size    uint64 `json:"size"`
	// Members are the only parts of a struct that are mapped, if not all of it is.
	Members []Member `json:"members,omitempty"`
}

// A MapType says which ways a mapping is copied.
type MapType string

// The values of MapType.
const (
	MapAlloc    MapType = "alloc"
	MapTo       MapType = "to"
	MapFrom     MapType = "from"
	MapToFrom   MapType = "tofrom"
	MapPrivate  MapType = "firstprivate" // a scalar that no clause names
	MapDeclared MapType = "declared"     // by declare target
)

// CopiesIn reports whether the device starts with the host's values.
func (t MapType) CopiesIn() bool { return t == MapTo || t == MapToFrom }

// A Member is a mapped part of a struct, at its place in the allocation.
type Member struct {
	Expression string  `json:"expression,omitzero"`
	Type       MapType `json:"type"`
	Range
}

// A Mismatch says how a step is at odds with a mapping.
type Mismatch string

// The values of Mismatch.
const (
	Extends     Mismatch = "extends"      // it maps more of what is mapped already
	Exceeds     Mismatch = "exceeds"      // it maps more than the host has allocated, which To has the size of
	Unsaved     Mismatch = "unsaved"      // it unmaps results that were not copied back
	StaleDevice Mismatch = "stale-device" // its region reads what the host has changed since
	StaleHost   Mismatch = "stale-host"   // the host reads what a region has changed since
	Unawaited   Mismatch = "unawaited"    // it uses what a nowait region may still be using
)
