// Hands calls to the recorder, which holds all state and does all the work.
// protocol.h and the entry points are written by generate.go.
#define _GNU_SOURCE
#include <stdint.h>

#include "protocol.h"

typedef uint64_t word;

// Every entry point takes the same words: the registers that carry arguments,
// then the top of the stack. The recorder knows which of them mean something.
#define EACH_WORD(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#define PARAMETER(i) word a##i
#define ARGUMENT(i) a##i
#define WORDS_GIVEN ((word[WORDS]){EACH_WORD(ARGUMENT)})

// Returns what the recorder makes of a call. words may be NULL.
__attribute__((visibility("hidden"))) word relay(const char *name, const word *words, void *caller);

// Weak, so that a test can replace one.
#define ENTRY(name) \
  __attribute__((weak)) word name(EACH_WORD(PARAMETER)) { return relay(#name, WORDS_GIVEN, __builtin_return_address(0)); }

// The same for a function of which the recorder needs only the name.
#define BARE_ENTRY(name) \
  __attribute__((weak)) word name(void) { return relay(#name, 0, __builtin_return_address(0)); }
