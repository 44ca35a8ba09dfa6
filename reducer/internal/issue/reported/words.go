package reported

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// A description is what the writer calls the failure.
type description func(kind failure.Kind, message string) bool

func (d description) fits(seen Seen) bool { return d(failure.Kind(seen.Kind), seen.Message) }

func isSegfault(kind failure.Kind, message string) bool {
	if kind == failure.CompilerCrash {
		return message == "" || strings.HasPrefix(message, "Assertion")
	}
	return slices.Contains(badAccesses, kind)
}

func isHang(kind failure.Kind, message string) bool {
	return message == "out of memory" || kind == failure.CompilerHang || kind == failure.Hang || kind == failure.Divergence
}

// isAssertion allows for the signal that a compiler without assertions gives instead.
func isAssertion(kind failure.Kind, message string) bool {
	return !ofCompiler(kind) || isSegfault(kind, message) || strings.Contains(message, "(unreachable in")
}

func isInvalidCode(_ failure.Kind, message string) bool {
	return strings.HasPrefix(message, "Bad machine code") || strings.HasPrefix(message, "Broken module")
}

func isRace(kind failure.Kind, _ string) bool {
	return kind == failure.DataRace || kind == failure.StreamRace
}

func isBadAccess(kind failure.Kind, _ string) bool { return slices.Contains(badAccesses, kind) }

func isOfProgram(kind failure.Kind, _ string) bool { return !ofCompiler(kind) }

func isCrash(kind failure.Kind, _ string) bool { return kind != failure.CompilerHang }

var (
	saysSegfault = regexp.MustCompile(`(?i)seg(mentation)?[ -]?fault|SIGSEGV|0xC0000005|AddressSanitizer|(code|status|returned):? (139|-11)\b|access violation|stack overflow|infinite recursion`)
	saysHang     = regexp.MustCompile(`(?i)\b(hangs?|hanging|deadlocks?|infinite loop|(never|does not|doesn't) (finish|terminate|return|end)(e?s)?|times out|` +
		`(gets?|is) stuck|takes (\w+ ){0,3}(minutes|hours|forever)|out of memory)\b`)
	saysAssertion = regexp.MustCompile(`(?i)\b(asserts|assertion (fail\w+|error)|(hits?|trips?|triggers?|fails?|with) an assert\w*)\b`)
	saysInvalid   = regexp.MustCompile(`(?i)\b(verifier (error|fail|reject|complain)|fails? (the )?(machine )?verifi)`)
	saysRace      = regexp.MustCompile(`(?i)\b(data race|race condition)`)
	saysBounds    = regexp.MustCompile(`(?i)\b(out[ -]of[ -]bounds|use[ -]after[ -]free)\b`)
	saysWrong     = regexp.MustCompile(`(?i)\b(miscompil\w+|(wrong|incorrect) (results?|code|outputs?|values?|answers?))\b`)
	saysCrash     = regexp.MustCompile(`(?i)\b(crash\w*|aborts?|asserts?|assertion|ICE|fatal error|errors? out)\b`)
	denial        = regexp.MustCompile(`(?i)\b(no|not|without|never|doesn't|don't|didn't|no longer|rather than|instead of)( an?| any)? (crash\w*|seg\w* ?fault\w*|hang\w*)`)
	// nameOrFlag matches hang.ll, a link and --test-pass-crash, which say nothing of this failure.
	nameOrFlag = regexp.MustCompile(`(?i)(^|[\s` + "`" + `(\[])(?:https?://\S+|--?[a-z][\w=,-]+|[\w./-]+\.(?:ll|bc|mir|mlir|c|cpp|cu|hip|py|sh|txt|log|zip|gz)\b)`)

	// phases are the passes that people name in their own words, with how LLVM's dumps spell them.
	phases = []struct{ said, pass *regexp.Regexp }{
		{inPhase(`schedul\w+`), regexp.MustCompile(`(?i)sched`)},
		{inPhase(`reg(ister)? ?alloc\w*|greedy`), regexp.MustCompile(`(?i)reg(ister)? ?alloc|greedy|rewriter`)},
		{inPhase(`instruction selection|isel|selection ?dag`), regexp.MustCompile(`(?i)select|isel`)},
		{inPhase(`inst-?combine\w*`), regexp.MustCompile(`(?i)instcombine|combine redundant`)},
		{inPhase(`\w*vectori[sz]\w+`), regexp.MustCompile(`(?i)vectoriz`)},
		{inPhase(`sroa`), regexp.MustCompile(`(?i)sroa`)},
		{inPhase(`gvn`), regexp.MustCompile(`(?i)gvn|value numbering`)},
		{inPhase(`inliner`), regexp.MustCompile(`(?i)inlin`)},
		{inPhase(`asm ?printer|assembly printer`), regexp.MustCompile(`(?i)printer`)},
	}
)

func inPhase(names string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(crash|seg\w* ?fault|assert|fail|hang|abort|die)\w* (in|during|inside) (the )?(\w+ ){0,2}` + "`?" + `(` + names + `)`)
}

// readWords is for a post that quotes no message: it may still say that the tool hangs, or in which pass.
func (r *Report) readWords(logs, prose string) {
	r.Evidence = Described
	dumped := r.symptoms
	r.symptoms = nil
	say := func(pattern *regexp.Regexp, text string, d description) (said bool) {
		for line := range strings.Lines(text) {
			if pattern.MatchString(denial.ReplaceAllString(nameOrFlag.ReplaceAllString(line, "$1"), "")) {
				r.add(d, line)
				return true
			}
		}
		return false
	}
	segfaults := say(saysSegfault, logs+"\n"+prose, isSegfault)
	if len(dumped) > 0 && !segfaults {
		r.symptoms = dumped
	} else if len(dumped) == 0 {
		hangs := say(saysHang, prose, isHang)
		crashes := segfaults || say(saysAssertion, prose, isAssertion) || say(saysInvalid, prose, isInvalidCode) || say(saysCrash, prose, isCrash)
		races, overruns := say(saysRace, prose, isRace), say(saysBounds, prose, isBadAccess)
		r.OfProgram, r.OfCompiler = true, true
		if say(saysWrong, prose, isOfProgram) || races || overruns {
			r.OfCompiler = hangs || crashes
		}
	}
	for _, phase := range phases {
		if phase.said.MatchString(denial.ReplaceAllString(prose, "")) {
			r.phase = phase.pass
			break
		}
	}
}
