package failure

// Kind names a class of failure, as report.json spells it.
type Kind string

// The kinds that a launch can have.
const (
	OutOfBounds    Kind = "out-of-bounds"
	NullPointer    Kind = "null-pointer"
	Misaligned     Kind = "misaligned"
	UseAfterReturn Kind = "use-after-return"
	UseAfterFree   Kind = "use-after-free"
	DoubleFree     Kind = "double-free"
	InvalidFree    Kind = "invalid-free"
	Trap           Kind = "trap"
	Assert         Kind = "assert"
	Unreachable    Kind = "unreachable"
	DivisionByZero Kind = "division-by-zero"
	Uninitialized  Kind = "uninitialized"
	DataRace       Kind = "data-race"
	Divergence     Kind = "barrier-divergence"
	Hang           Kind = "hang"
	WrongResult    Kind = "wrong-result"
	LaunchLimit    Kind = "launch-limit"
	Uncoalesced    Kind = "uncoalesced"
	BankConflict   Kind = "bank-conflict"
	Poison         Kind = "poison"   // the result of an Overflow decides something, or is stored
	Overflow       Kind = "overflow" // of signed arithmetic or a shift count; only ever a Cause
	HostPointer    Kind = "host-pointer"
	ReadOnly       Kind = "store-to-constant"
	LocalAtomic    Kind = "local-atomic"
	BadMask        Kind = "lane-outside-mask"
	StackOverflow  Kind = "stack-overflow"
	NotFinite      Kind = "not-finite"
	IndexWrap      Kind = "index-wrap"
)

// The kinds that only the host's part in a program has.
const (
	BadCopy       Kind = "bad-copy"
	DevicePointer Kind = "device-pointer" // that the host reads or writes through
	StreamRace    Kind = "stream-race"
	Leak          Kind = "leak"
	Mapping       Kind = "mapping" // of OpenMP; as a suspect, its doubt may be a launch.Mismatch
)

// A Doubt says what sort of suspect a finding is. A failure proper has none.
type Doubt string

// The values of Doubt.
const (
	SameValue    Doubt = "same-value"    // both sides of a race write it
	Peek         Doubt = "peek"          // a plain read, which an atomic minimum or maximum follows
	Volatile     Doubt = "volatile"      // both sides of a race are volatile or atomic
	OnlyShuffled Doubt = "only-shuffled" // a shuffle or a vote lies between them
	NotAcquired  Doubt = "not-acquired"  // a flag or a lock does, with no fence after it
	Ended        Doubt = "ended"         // a thread has ended between two barriers
	Tolerated    Doubt = "tolerated"     // by this target, or by most programs
	Wraps        Doubt = "wraps"
	NaN          Doubt = "nan"
	Infinity     Doubt = "infinity"
)

// The kinds that only a run of another program has.
const (
	DeviceFault   Kind = "device-fault"   // a GPU, which says no more
	CommandFailed Kind = "command-failed" // a script, which said nothing that we know
	Property      Kind = "property"       // no failure, but the output that the user asked to keep
	CompilerCrash Kind = "compiler-crash" // a signal, an assertion or a fatal error
	CompilerError Kind = "compiler-error" // a diagnostic
	CompilerHang  Kind = "compiler-hang"  // stopped at the cap on time or memory
	ProgramCrash  Kind = "program-crash"
)

// IsSlowAccess reports whether a kind is no fault, and is kept only as a property.
func (k Kind) IsSlowAccess() bool { return k == Uncoalesced || k == BankConflict }
