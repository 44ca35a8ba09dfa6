package vm

import "maps"

// A plan says how closely an attempt at a launch watches each object, and
// whether it may run blocks side by side. It affects only the cost: an attempt
// whose plan falls short is thrown away, and asks for a revision.
type plan struct {
	tracking            map[uint64]tracking        // by object; the default is unwatched
	exactLines          map[uint64]map[uint64]bool // by object
	thorough            bool                       // watch everything, and small objects exactly
	ordered             bool                       // run the blocks one after another
	attempts, revisions int
}

const (
	// smallObject is the size up to which exact tracking is affordable anywhere.
	smallObject = 4 << 20
	// smallLaunch is the number of threads up to which a second attempt costs
	// more than watching everything.
	smallLaunch = 1024
	// cheapRevisions is how often a plan grows by only what was missed.
	cheapRevisions = 3
	// freeAttempts lets an object go from unwatched by way of updateOnce to summarised.
	freeAttempts = 2
)

func (p *plan) apply(m *machine) {
	for _, obj := range m.flat {
		planned, ok := p.tracking[obj.id]
		switch {
		case m.opts.Observer != nil: // which must not see a step twice
			obj.tracking = exactly
		case obj.size <= smallObject && (p.thorough || m.blocks*m.launch.Block.Count() <= smallLaunch):
			obj.tracking = exactly
		case ok:
			obj.tracking = planned
		case p.thorough:
			obj.tracking = summarised
		default:
			obj.tracking = unwatched
		}
		obj.exactLines = p.exactLines[obj.id]
	}
}

// A revision is what an attempt found lacking in its plan.
type revision struct{ plan }

func (r *revision) needed() bool { return r.ordered || r.tracking != nil }

func (r *revision) set(obj *object, t tracking) {
	if r.tracking == nil {
		r.tracking, r.exactLines = map[uint64]tracking{}, map[uint64]map[uint64]bool{}
	}
	if old, ok := r.tracking[obj.id]; !ok || t < old {
		r.tracking[obj.id] = t
	}
}

// watch asks for the next closer tracking of an object whose accesses were missed.
func (r *revision) watch(obj *object) {
	if obj.tracking == writeOnce && obj.wasRead {
		r.set(obj, updateOnce)
	} else {
		r.set(obj, summarised)
	}
}

// suspect asks for the marks of a line in which blocks may race. A large object
// gets one chance to do with just such lines.
func (r *revision) suspect(obj *object, line uint64) {
	r.ordered = true
	if obj.size <= smallObject || obj.exactLines != nil {
		r.set(obj, exactly)
		return
	}
	r.set(obj, summarised)
	if r.exactLines[obj.id] == nil {
		r.exactLines[obj.id] = map[uint64]bool{}
	}
	r.exactLines[obj.id][line] = true
}

// revise is told whether the attempt ended in its first block. Of the first few, that costs too little to count.
func (p *plan) revise(r *revision, early bool) {
	p.attempts++
	if p.tracking == nil {
		p.tracking, p.exactLines = map[uint64]tracking{}, map[uint64]map[uint64]bool{}
	}
	maps.Copy(p.tracking, r.tracking)
	maps.Copy(p.exactLines, r.exactLines)
	if !early || p.attempts > freeAttempts || r.ordered {
		p.revisions++
	}
	p.thorough = p.revisions > cheapRevisions
	p.ordered = p.ordered || r.ordered || p.thorough
}
