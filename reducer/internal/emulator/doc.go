// Package emulator runs a kernel launch on the CPU and checks every step of it.
//
// Whatever is not modelled ends the run with an *UnknownError once a thread
// reaches it; nothing is guessed. docs/builtins.md lists what is modelled, and
// says how to add an intrinsic.
//
// # Packages
//
// This one only picks the target. Below it, arith computes on bits, and vm is the
// machine. The tables of builtin (LLVM and C), nvptx and amdgpu tell vm what to
// emit for a call of a function that the module does not define.
//
// The files of vm are named by job: lower_* turn IR into ops, exec_* run ops,
// sched_* pick who runs next, check_* find failures, mem_* hold memory, grid_*
// run the blocks of a launch, and observe_* report to the caller.
//
// # Terms
//
//   - A machine is the code and global memory of a launch. A core runs one block
//     at a time on it, as warps. A lane is one thread of a warp.
//   - A register holds 64 bits for each lane, and an op computes one for all
//     active lanes. A vector or struct takes a register for each scalar.
//   - A frame has the registers of one call. A strand is the lanes that are at the
//     same op of a frame: a branch splits it, and strands that meet are joined.
//   - An object is a buffer, variable, stack slot or heap block. A pointer is two
//     registers: its address, and its provenance, the object that it came from.
//   - A window is the range of addresses that holds shared or private memory.
//   - A shadow says which bits of a value are undefined. A tag goes with a stored
//     value, and names a pointer's object or the source of undefined bits.
//   - A moment counts synchronisations, and a mark says which thread made an
//     access at which moment. Two marks that nothing orders may be a race.
//   - A peek is a plain load that a compare-and-swap then rechecks. It is no race.
//   - An era is the time between two snapshots of a loop. A loop hangs if it is
//     back at a snapshot and nothing that it reads has changed since that era.
//   - A plan says which objects need marks. If an attempt finds that its plan was
//     too thrifty, the launch runs again under a better one.
//
// # One load
//
//	%x = load float, ptr %p, align 4
//
// On the first call of its function, Builder.Load (lower_emit.go) makes this one
// op. The op names the two registers of %p, a new one for %x, and an access of
// four bytes. When a strand gets there, warp.turn (sched_warp.go) calls execLoad
// (exec_memory.go). For each lane, warp.check (check_bounds.go) then asks:
//
//  1. Is the address defined? If not, its shadow names the load to blame.
//  2. Which object is it? The provenance says, or failing that the address.
//  3. Is the object alive, and are the four bytes inside it and aligned?
//  4. Does a write to them race with this read? warp.track (check_race.go) holds
//     their marks against the lane, and leaves a mark of its own.
//
// A lane that fails one of the first three stops; a race is only recorded. Then
// warp.loadPart copies the bytes and their shadow into %x. Undefined bytes are no
// failure until they decide a branch or an address, or are stored as a result.
//
// Most loads are valid in every lane and go to one object. For those, checkBulk
// (exec_bulk.go) gives the same answers for the whole warp at once. Where the
// processor has vector instructions, package simd runs such loads and the
// arithmetic between them in bursts, and leaves all that is unusual to vm.
package emulator
