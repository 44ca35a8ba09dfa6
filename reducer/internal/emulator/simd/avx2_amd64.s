#include "go_asm.h"
#include "textflag.h"

#define T0 Y0
#define T1 Y1
#define T2 Y2
#define T3 Y3
#define ZERO Y11
#define STOPS Y12
#define CONST1 Y13
#define CONST2 Y14
#define CONST3 Y15

#define MOVE VMOVDQU
#define AND VPAND
#define OR VPOR
#define XOR VPXOR

// Every lane is computed, and may stop the op.
#define STOP_IF(value, bits, k) VPAND bits, value, T3; VPOR T3, STOPS, STOPS
#define STOP_UNLESS_FINITE(k) VPAND CONST2, T0, T1; VPCMPEQQ CONST2, T1, T1; VPOR T1, STOPS, STOPS
#define EQUAL(x, y) VPCMPEQQ x, y, T0; VPSRLQ $63, T0, T0
#define GREATER(x, y) VPCMPGTQ x, y, T0; VPSRLQ $63, T0, T0
#define TAKE_IF_ONE(x, value) VPSUBQ x, ZERO, x; VBLENDVPD x, value, T0, T0
#define TAKE_IF_GREATER(x, y, value) VPCMPGTQ x, y, x; VBLENDVPD x, value, T0, T0
#define ORDER(compare) \
	compare $3, T2, T1, T0; VPOR T0, STOPS, STOPS; \
	compare $17, T2, T1, T0; VPAND CONST1, T0, T0; \
	compare $0, T2, T1, T3; VPAND CONST2, T3, T3; VPOR T3, T0, T0; \
	compare $30, T2, T1, T3; VPAND CONST3, T3, T3; VPOR T3, T0, T0
#define ORDER_SINGLES(k) ORDER(VCMPPS)
#define ORDER_DOUBLES(k) ORDER(VCMPPD)

#define GROUP(step, n) step(n, 0); VMOVDQU T0, n(AX)(R12*1)
#define LANEWISE(step) \
half: \
	GROUP(step, 0); GROUP(step, 32); GROUP(step, 64); GROUP(step, 96); \
	GROUP(step, 128); GROUP(step, 160); GROUP(step, 192); GROUP(step, 224); \
	ADDQ $256, R12; BTQ R15, R12; JCC half; \
	JMP finish<>(SB)

#include "routines.h"

// func runAVX2(w *Warp, ops *Op) int
TEXT ·runAVX2(SB), NOSPLIT, $0-24
	ENTER
	VPXOR ZERO, ZERO, ZERO
	VPXOR STOPS, STOPS, STOPS
	CALL  dispatch<>(SB)
	VZEROUPPER
	COUNT
	MOVQ  SI, ret+16(FP)
	RET

// dispatch sends the result to the scratch register unless every lane is active.
TEXT dispatch<>(SB), NOSPLIT|NOFRAME, $0
	DECODE
	POPCNTQ R11, R12
	SHLQ    $3, R12
	BTQ     R15, R12
	LEAQ    Warp_Scratch(DI), R12
	CMOVQCC R12, AX
	JUMP_TO_ROUTINE

stop:
	RET

DATA descending<>+0(SB)/8, $3
DATA descending<>+8(SB)/8, $2
DATA descending<>+16(SB)/8, $1
GLOBL descending<>(SB), RODATA|NOPTR, $32

#define BLEND(n) \
	VPSLLQ $(60-n/8), Y2, Y1; VPSLLVQ Y3, Y1, Y1; VMOVDQU n(BX), Y0; VBLENDVPD Y1, n(AX), Y0, Y0; VMOVDQU Y0, n(BX)

// finish takes the active lanes of the result from the scratch register, if it is there.
TEXT finish<>(SB), NOSPLIT|NOFRAME, $0
	VPTEST STOPS, STOPS
	JNE    stop
	MOVL   Op_D(SI), DX
	MOVQ   DX, BX
	ADDRESS(BX)
	CMPQ   AX, BX
	JEQ    done
	VMOVDQU descending<>(SB), Y3
	MOVQ   R11, CX

half:
	VMOVQ        CX, X2
	VPBROADCASTQ X2, Y2
	BLEND(0); BLEND(32); BLEND(64); BLEND(96); BLEND(128); BLEND(160); BLEND(192); BLEND(224)
	ADDQ         $256, AX
	ADDQ         $256, BX
	SHRQ         $32, CX
	JNE          half

done:
	TESTQ R13, R13
	JNE   next
	MOVQ  R11, (R10)(DX*8)

next:
	ADDQ $Op__size, SI
	JMP  dispatch<>(SB)

stop:
	RET

// LOAD takes one word if the address is uniform, and else goes by groups of four
// lanes. A group whose words lie side by side needs one check and one read.
#define LOAD(size, scalar, vector, steps) \
	FIND_VIEW; TESTQ R13, R13; JNE varying; \
	LOAD_ONE(size, scalar); VMOVQ R12, X0; VPBROADCASTQ X0, T0; XORL R12, R12; JMP fill<>(SB); \
varying: \
	VMOVDQU steps(SB), T3; MOVQ R11, R13; \
next: \
	TZCNTQ R13, DX; JCS done; \
	SHRXQ DX, R13, R12; NOTL R12; TESTL $15, R12; JNE alone; \
	VPBROADCASTQ (BX)(DX*8), T1; VPADDQ T3, T1, T2; VPXOR (BX)(DX*8), T2, T2; VPTEST T2, T2; JNE alike; \
	VPTEST CONST1, T3; JNE stop; \
	MOVQ (BX)(DX*8), R12; PLACE((4*size), alone); vector (R12)(R14*1), T0; \
group: \
	VMOVDQU T0, (AX)(DX*8); MOVL $15, R12; SHLXQ DX, R12, R12; XORQ R12, R13; JMP next; \
alike: \
	VPXOR (BX)(DX*8), T1, T1; VPTEST T1, T1; JNE alone; \
	LOAD_ONE(size, scalar); VMOVQ R12, X0; VPBROADCASTQ X0, T0; JMP group; \
alone: \
	LOAD_ONE(size, scalar); MOVQ R12, (AX)(DX*8); BLSRQ R13, R13; JMP next; \
done: \
	INCQ R13; JMP finish<>(SB); \
stop: \
	RET

TEXT load32<>(SB), NOSPLIT|NOFRAME, $0
	LOAD(4, MOVL, VPMOVZXDQ, fours<>)

TEXT load64<>(SB), NOSPLIT|NOFRAME, $0
	LOAD(8, MOVQ, VMOVDQU, eights<>)
