#include "textflag.h"

// func LowBits(words *uint64, count int) uint64
TEXT ·LowBits(SB), NOSPLIT, $0-24
	MOVQ words+0(FP), SI
	MOVQ count+8(FP), CX
	XORL AX, AX

group:
	VMOVDQU   -32(SI)(CX*8), Y0
	VPSLLQ    $63, Y0, Y0
	VMOVMSKPD Y0, DX
	SHLQ      $4, AX
	ORQ       DX, AX
	SUBQ      $4, CX
	JNE       group
	VZEROUPPER
	MOVQ      AX, ret+16(FP)
	RET

// func Same(a, b *uint64, count int) uint64
TEXT ·Same(SB), NOSPLIT, $0-32
	MOVQ a+0(FP), SI
	MOVQ b+8(FP), DI
	MOVQ count+16(FP), CX
	XORL AX, AX

group:
	VMOVDQU   -32(SI)(CX*8), Y0
	VPCMPEQQ  -32(DI)(CX*8), Y0, Y0
	VMOVMSKPD Y0, DX
	SHLQ      $4, AX
	ORQ       DX, AX
	SUBQ      $4, CX
	JNE       group
	VZEROUPPER
	MOVQ      AX, ret+24(FP)
	RET

// func Following(words *uint64, count int, step uint64) uint64
TEXT ·Following(SB), NOSPLIT, $0-32
	MOVQ         words+0(FP), SI
	MOVQ         count+8(FP), CX
	MOVQ         step+16(FP), AX
	VMOVQ        AX, X2
	VPBROADCASTQ X2, Y2
	XORL         AX, AX

group:
	VMOVDQU   -32(SI)(CX*8), Y0
	VPERMQ    $0x90, Y0, Y1
	SUBQ      $4, CX
	JEQ       compare
	VMOVDQU   -8(SI)(CX*8), Y1

compare:
	VPADDQ    Y2, Y1, Y1
	VPCMPEQQ  Y1, Y0, Y0
	VMOVMSKPD Y0, DX
	SHLQ      $4, AX
	ORQ       DX, AX
	TESTQ     CX, CX
	JNE       group
	VZEROUPPER
	MOVQ      AX, ret+24(FP)
	RET

// func Narrow(to *byte, words *uint64, count int)
TEXT ·Narrow(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ words+8(FP), SI
	MOVQ count+16(FP), CX
	JMP  test

group:
	VMOVDQU (SI), X0
	VSHUFPS $0x88, 16(SI), X0, X0
	VMOVDQU X0, (DI)
	ADDQ    $32, SI
	ADDQ    $16, DI

test:
	SUBQ $4, CX
	JGE  group
	JMP  rest

single:
	MOVL 24(SI)(CX*8), AX
	MOVL AX, 12(DI)(CX*4)
	DECQ CX

rest:
	CMPQ CX, $-4
	JNE  single
	RET
