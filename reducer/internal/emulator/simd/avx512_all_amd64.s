#include "go_asm.h"
#include "textflag.h"

#define PUT(k, place) VMOVDQU64 T0, place

#include "avx512.h"

// func runAVX512OnAll(w *Warp, ops *Op) int
TEXT ·runAVX512OnAll(SB), NOSPLIT, $0-24
	RUN
	MOVQ SI, ret+16(FP)
	RET
