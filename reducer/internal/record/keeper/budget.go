package keeper

import "fmt"

// standbyBudget is how much of a GPU's memory is copied for launches that may
// well pass. Within it, a short program is recorded in one run.
const standbyBudget = 256 << 20

// An UnsavedError says that a launch failed which was not saved beforehand.
type UnsavedError struct{ Launch int }

func (e *UnsavedError) Error() string {
	return fmt.Sprintf("launch %d failed, and its memory had not been saved; record again with --launch %[1]d or, if the failure moves from run to run, with --all", e.Launch)
}

// Affords reports whether a launch that Count needs is worth a copy of so many bytes from a GPU.
func (k *Keeper) Affords(e *Entry, bytes uint64) bool {
	const least = 1 << 20 // for the files that any launch costs
	if e.Chosen || !k.OnGPU || k.From != 0 {
		return true
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.copied += max(bytes, least)
	if k.copied > standbyBudget {
		e.Missed = &UnsavedError{e.number}
	}
	return e.Missed == nil
}
