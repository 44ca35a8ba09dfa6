// AVX-512, for a file that has defined PUT, which stores the lanes of T0 that a mask has.

// K1 to K4 mask the four groups of a half, and K5 is a temporary.
#define T0 Z0
#define T1 Z1
#define T2 Z2
#define T3 Z3
#define ONE Z11
#define STOPS Z12
#define CONST1 Z13
#define CONST2 Z14
#define CONST3 Z15

#define MOVE VMOVDQU64
#define AND VPANDQ
#define OR VPORQ
#define XOR VPXORQ

#define STOP_IF(value, bits, k) VPTERNLOGQ $0xf8, bits, value, k, STOPS
#define STOP_UNLESS_FINITE(k) VPANDQ CONST2, T0, T1; VPADDQ CONST3, T1, T1; VPTERNLOGQ $0xf4, CONST2, T1, k, STOPS
#define EQUAL(x, y) VPCMPEQQ x, y, K5; VMOVDQA64.Z ONE, K5, T0
#define GREATER(x, y) VPCMPGTQ x, y, K5; VMOVDQA64.Z ONE, K5, T0
#define TAKE_IF_ONE(x, value) VPTESTMQ x, x, K5; VMOVDQU64 value, K5, T0
#define TAKE_IF_GREATER(x, y, value) VPCMPGTQ x, y, K5; VMOVDQU64 value, K5, T0
#define ORDER(compare, x, y, k) \
	compare $3, y, x, k, K5; VMOVDQA64 ONE, K5, STOPS; \
	compare $17, y, x, K5; VMOVDQA64.Z CONST1, K5, T0; \
	compare $0, y, x, K5; VMOVDQA64 CONST2, K5, T0; \
	compare $30, y, x, K5; VMOVDQA64 CONST3, K5, T0
#define ORDER_SINGLES(k) VPMOVQD T1, Y1; VPMOVQD T2, Y2; ORDER(VCMPPS, Y1, Y2, k)
#define ORDER_DOUBLES(k) ORDER(VCMPPD, T1, T2, k)

#define MASKS(first) KMOVQ R11, K5; KSHIFTRQ $first, K5, K1; KSHIFTRQ $(first+8), K5, K2; KSHIFTRQ $(first+16), K5, K3; KSHIFTRQ $(first+24), K5, K4

#define GROUP(step, n, k) step(n, k); PUT(k, n(AX)(R12*1))
#define HALF(step) GROUP(step, 0, K1); GROUP(step, 64, K2); GROUP(step, 128, K3); GROUP(step, 192, K4)
#define LANEWISE(step) \
	HALF(step); BTQ $0, R15; JCS upper; JMP finish<>(SB); \
upper: \
	MOVL $256, R12; MASKS(32); HALF(step); MASKS(0); JMP finish<>(SB)

#include "routines.h"

#define RUN \
	ENTER; MASKS(0); MOVL $1, AX; VPBROADCASTQ AX, ONE; VPXORQ STOPS, STOPS, STOPS; \
	CALL dispatch<>(SB); VZEROUPPER; COUNT

TEXT dispatch<>(SB), NOSPLIT|NOFRAME, $0
	DECODE
	JUMP_TO_ROUTINE

stop:
	RET

TEXT finish<>(SB), NOSPLIT|NOFRAME, $0
	VPTESTMQ STOPS, STOPS, K5
	KORTESTB K5, K5
	JNE      stop
	TESTQ    R13, R13
	JNE      next
	MOVL     Op_D(SI), DX
	MOVQ     R11, (R10)(DX*8)

next:
	ADDQ $Op__size, SI
	DECODE
	JUMP_TO_ROUTINE

stop:
	RET

// LOAD takes one word if the address is uniform, and else goes by groups of eight lanes, with
// BX and AX at the group. One whose active words lie side by side needs one check and one read.
#define LOAD(size, scalar, vector, steps) \
	FIND_VIEW; TESTQ R13, R13; JNE varying; \
	LOAD_ONE(size, scalar); VPBROADCASTQ R12, T0; XORL R12, R12; JMP fill<>(SB); \
varying: \
	VMOVDQU64 steps(SB), T3; MOVQ R11, R13; \
group: \
	TESTL $0xff, R13; JEQ next; \
	KMOVB R13, K6; TZCNTQ R13, DX; VMOVDQU64 (BX), T1; STOP_IF(T1, CONST1, K6); \
	IMUL3Q $-size, DX, R12; ADDQ (BX)(DX*8), R12; \
	VPBROADCASTQ R12, T2; VPADDQ T3, T2, T2; VPCMPQ $4, T1, T2, K6, K5; KORTESTB K5, K5; JNE alike; \
	PLACE((8*size), alone); vector (R12)(R14*1), T0; PREFETCHT0 128(R12)(R14*1); \
loaded: \
	PUT(K6, (AX)); \
next: \
	ADDQ $64, AX; ADDQ $64, BX; SHRQ $8, R13; JNE group; \
	INCQ R13; JMP finish<>(SB); \
alike: \
	VPCMPQ.BCST $4, (BX)(DX*8), T1, K6, K5; KORTESTB K5, K5; JNE alone; \
	LOAD_ONE(size, scalar); VPBROADCASTQ R12, T0; JMP loaded; \
alone: \
	TZCNTQ R13, DX; LOAD_ONE(size, scalar); MOVQ R12, (AX)(DX*8); BLSRQ R13, R13; TESTL $0xff, R13; JNE alone; \
	JMP next; \
stop: \
	RET

TEXT load32<>(SB), NOSPLIT|NOFRAME, $0
	LOAD(4, MOVL, VPMOVZXDQ, fours<>)

TEXT load64<>(SB), NOSPLIT|NOFRAME, $0
	LOAD(8, MOVQ, VMOVDQU64, eights<>)
