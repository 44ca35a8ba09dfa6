#include "go_asm.h"
#include "textflag.h"

// PUT merges in a register, as the next op would wait long for a masked store.
#define PUT(k, place) VMOVDQU64 place, Z4; VMOVDQA64 T0, k, Z4; VMOVDQU64 Z4, place

#include "avx512.h"

// func runAVX512(w *Warp, ops *Op) int
TEXT ·runAVX512(SB), NOSPLIT, $0-24
	RUN
	MOVQ SI, ret+16(FP)
	RET
