package failure

// A Symptom is a failure as seen from outside, where no instruction is known.
type Symptom struct {
	Kind Kind
	// Signature is equal for two runs that fail alike: no addresses, ids or paths.
	Signature string
	// Message is the line that says so, as it was printed.
	Message string
}
