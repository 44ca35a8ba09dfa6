#include "go_asm.h"
#include "textflag.h"

// The routines here jump to one another, and share these registers:
//
//	DI the Warp, SI the Op, R11 the mask, R15 RegShift
//	R8, R9, R10 the Warp's Regs, Undefined and Uniform
//	AX where the result goes; BX, CX, DX the operands
//	R13 zero if the operands are uniform
//	Y11 zero
#define K1 Y13
#define K2 Y14
#define K3 Y15
#define STOPS Y12
#define ONES Y10

#define A(n) n(BX)(R12*1)
#define B(n) n(CX)(R12*1)
#define C(n) n(DX)(R12*1)

// func Run(w *Warp, ops *Op) int
TEXT ·Run(SB), NOSPLIT, $0-24
	MOVQ     w+0(FP), DI
	MOVQ     ops+8(FP), SI
	MOVQ     Warp_Regs(DI), R8
	MOVQ     Warp_Undefined(DI), R9
	MOVQ     Warp_Uniform(DI), R10
	MOVQ     Warp_Mask(DI), R11
	MOVQ     Warp_RegShift(DI), R15
	VPXOR    Y11, Y11, Y11
	VPXOR    STOPS, STOPS, STOPS
	VPCMPEQQ ONES, ONES, ONES
	CALL     dispatch<>(SB)
	VZEROUPPER
	SUBQ     ops+8(FP), SI
	IMUL3Q   $((1<<32)/Op__size+1), SI, SI // divides by the size
	SHRQ     $32, SI
	MOVQ     SI, ret+16(FP)
	RET

// IF_PARTIAL sets the flags to "not equal" unless every lane is active.
#define IF_PARTIAL(temporary) POPCNTQ R11, temporary; SHLQ $3, temporary; SHRXQ R15, temporary, temporary; CMPQ temporary, $1

#define ADDRESS(r) SHLXQ R15, r, r; ADDQ R8, r

TEXT dispatch<>(SB), NOSPLIT|NOFRAME, $0
	CMPQ Op_Code(SI), $const_Stop
	JEQ  stop
	MOVL Op_D(SI), AX
	MOVL Op_A(SI), BX
	MOVL Op_B(SI), CX
	MOVL Op_C(SI), DX

	ANDNQ (R10)(AX*8), R11, R12
	MOVQ  R12, (R10)(AX*8)
	MOVQ  (R9)(AX*8), R12
	ORQ   (R9)(BX*8), R12
	ORQ   (R9)(CX*8), R12
	ORQ   (R9)(DX*8), R12
	TESTQ R11, R12
	JNE   stop
	MOVQ  (R10)(BX*8), R13
	ANDQ  (R10)(CX*8), R13
	ANDQ  (R10)(DX*8), R13
	ANDNQ R11, R13, R13

	ADDRESS(AX)
	ADDRESS(BX)
	ADDRESS(CX)
	ADDRESS(DX)
	LEAQ         Warp_Scratch(DI), R14
	IF_PARTIAL(R12)
	CMOVQNE      R14, AX
	VPBROADCASTQ Op_K1(SI), K1
	VPBROADCASTQ Op_K2(SI), K2
	VPBROADCASTQ Op_K3(SI), K3
	MOVQ         Op_Code(SI), R14
	LEAQ         routines<>(SB), R12
	MOVQ         (R12)(R14*8), R14
	XORL         R12, R12
	JMP          R14

stop:
	RET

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

// LANEWISE is the body of a routine. Its step computes four lanes into Y0.
#define GROUP(step, n) step(n); VMOVDQU Y0, n(AX)(R12*1)
#define LANEWISE(step) \
half: \
	GROUP(step, 0); GROUP(step, 32); GROUP(step, 64); GROUP(step, 96); \
	GROUP(step, 128); GROUP(step, 160); GROUP(step, 192); GROUP(step, 224); \
	ADDQ $256, R12; BTQ R15, R12; JCC half; \
	JMP finish<>(SB)

#define AB(n) VMOVDQU A(n), Y1; VMOVDQU B(n), Y2
#define STOP_IF(value, bits) VPAND bits, value, Y3; VPOR Y3, STOPS, STOPS
#define MUL_BY_LOW(x, y) VPSRLQ $32, x, Y3; VPMULUDQ y, Y3, Y3; VPSLLQ $32, Y3, Y3; VPMULUDQ y, x, Y0; VPADDQ Y3, Y0, Y0
#define LESS(n) VPXOR A(n), K2, Y1; VPXOR B(n), K2, Y2; VPCMPGTQ Y1, Y2, Y0
#define TRUTH VPSRLQ $63, Y0, Y0; VPXOR K1, Y0, Y0
#define FINITE VPAND K2, Y0, Y1; VPADDQ K3, Y1, Y1; VPANDN Y1, K2, Y1; VPOR Y1, STOPS, STOPS
#define ORDER(n, compare) \
	AB(n); compare $3, Y2, Y1, Y0; VPOR Y0, STOPS, STOPS; \
	compare $17, Y2, Y1, Y0; VPAND K1, Y0, Y0; \
	compare $0, Y2, Y1, Y3; VPAND K2, Y3, Y3; VPOR Y3, Y0, Y0; \
	compare $30, Y2, Y1, Y3; VPAND K3, Y3, Y3; VPOR Y3, Y0, Y0

#define COPY_STEP(n) VMOVDQU A(n), Y0
TEXT copy<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(COPY_STEP)

#define SELECT_STEP(n) VPSUBQ A(n), Y11, Y1; VMOVDQU C(n), Y0; VBLENDVPD Y1, B(n), Y0, Y0
TEXT select<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SELECT_STEP)

#define AND_STEP(n) VMOVDQU A(n), Y0; VPAND B(n), Y0, Y0
TEXT and<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(AND_STEP)

#define OR_STEP(n) VMOVDQU A(n), Y0; VPOR B(n), Y0, Y0
TEXT or<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(OR_STEP)

#define XOR_STEP(n) VMOVDQU A(n), Y0; VPXOR B(n), Y0, Y0
TEXT xor<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(XOR_STEP)

#define ADD_STEP(n) AB(n); VPADDQ Y2, Y1, Y0; VPXOR Y0, Y1, Y1; VPXOR Y0, Y2, Y2; VPAND Y2, Y1, Y1; STOP_IF(Y1, K2); VPAND K1, Y0, Y0
TEXT add<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ADD_STEP)

#define SUB_STEP(n) AB(n); VPSUBQ Y2, Y1, Y0; VPXOR Y1, Y2, Y2; VPXOR Y0, Y1, Y1; VPAND Y2, Y1, Y1; STOP_IF(Y1, K2); VPAND K1, Y0, Y0
TEXT sub<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SUB_STEP)

#define MUL32_STEP(n) AB(n); VPMULUDQ Y2, Y1, Y0; VPOR Y2, Y1, Y1; VPOR Y0, Y1, Y1; STOP_IF(Y1, K2); VPAND K1, Y0, Y0
TEXT mul32<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MUL32_STEP)

#define MUL64_STEP(n) AB(n); MUL_BY_LOW(Y1, Y2); VPSRLQ $32, Y2, Y2; VPMULUDQ Y2, Y1, Y1; VPSLLQ $32, Y1, Y1; VPADDQ Y1, Y0, Y0; VPAND K1, Y0, Y0
TEXT mul64<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MUL64_STEP)

#define SHL_STEP(n) AB(n); VPSLLVQ Y2, Y1, Y0; VPOR Y0, Y1, Y1; STOP_IF(Y1, K2); STOP_IF(Y2, K3); VPAND K1, Y0, Y0
TEXT shl<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SHL_STEP)

#define LSHR_STEP(n) AB(n); VPSRLVQ Y2, Y1, Y0; STOP_IF(Y2, K3)
TEXT lshr<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(LSHR_STEP)

#define ASHR_STEP(n) AB(n); VPXOR K2, Y1, Y1; VPSRLVQ Y2, Y1, Y0; VPSRLVQ Y2, K2, Y1; VPSUBQ Y1, Y0, Y0; STOP_IF(Y2, K3); VPAND K1, Y0, Y0
TEXT ashr<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ASHR_STEP)

#define SIGN_EXTEND_STEP(n) VPXOR A(n), K2, Y0; VPSUBQ K2, Y0, Y0; VPAND K1, Y0, Y0
TEXT signExtend<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SIGN_EXTEND_STEP)

#define EQUAL_STEP(n) VMOVDQU A(n), Y0; VPCMPEQQ B(n), Y0, Y0; TRUTH
TEXT equal<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(EQUAL_STEP)

#define LESS_STEP(n) LESS(n); TRUTH
TEXT less<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(LESS_STEP)

#define MIN_STEP(n) LESS(n); VMOVDQU B(n), Y1; VBLENDVPD Y0, A(n), Y1, Y0
TEXT min<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MIN_STEP)

#define MAX_STEP(n) LESS(n); VMOVDQU A(n), Y1; VBLENDVPD Y0, B(n), Y1, Y0
TEXT max<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MAX_STEP)

#define INDEX_STEP(n) VPXOR B(n), K2, Y1; VPSUBQ K2, Y1, Y1; MUL_BY_LOW(Y1, K1); VPADDQ A(n), Y0, Y0; VPADDQ C(n), Y0, Y0
TEXT index<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(INDEX_STEP)

#define ADD_SINGLE_STEP(n) VMOVDQU A(n), Y0; VADDPS B(n), Y0, Y0; FINITE
TEXT addSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ADD_SINGLE_STEP)

#define SUB_SINGLE_STEP(n) VMOVDQU A(n), Y0; VSUBPS B(n), Y0, Y0; FINITE
TEXT subSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SUB_SINGLE_STEP)

#define MUL_SINGLE_STEP(n) VMOVDQU A(n), Y0; VMULPS B(n), Y0, Y0; FINITE
TEXT mulSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MUL_SINGLE_STEP)

#define DIV_SINGLE_STEP(n) VMOVDQU A(n), Y0; VDIVPS B(n), Y0, Y0; VPAND K1, Y0, Y0; FINITE
TEXT divSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(DIV_SINGLE_STEP)

#define FMA_SINGLE_STEP(n) AB(n); VMOVDQU C(n), Y0; VFMADD231PS Y2, Y1, Y0; FINITE
TEXT fmaSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(FMA_SINGLE_STEP)

#define ADD_DOUBLE_STEP(n) VMOVDQU A(n), Y0; VADDPD B(n), Y0, Y0; FINITE
TEXT addDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ADD_DOUBLE_STEP)

#define SUB_DOUBLE_STEP(n) VMOVDQU A(n), Y0; VSUBPD B(n), Y0, Y0; FINITE
TEXT subDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SUB_DOUBLE_STEP)

#define MUL_DOUBLE_STEP(n) VMOVDQU A(n), Y0; VMULPD B(n), Y0, Y0; FINITE
TEXT mulDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MUL_DOUBLE_STEP)

#define DIV_DOUBLE_STEP(n) VMOVDQU A(n), Y0; VDIVPD B(n), Y0, Y0; VPAND K1, Y0, Y0; FINITE
TEXT divDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(DIV_DOUBLE_STEP)

#define FMA_DOUBLE_STEP(n) AB(n); VMOVDQU C(n), Y0; VFMADD231PD Y2, Y1, Y0; FINITE
TEXT fmaDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(FMA_DOUBLE_STEP)

#define ORDER_SINGLE_STEP(n) ORDER(n, VCMPPS)
TEXT orderSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ORDER_SINGLE_STEP)

#define ORDER_DOUBLE_STEP(n) ORDER(n, VCMPPD)
TEXT orderDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ORDER_DOUBLE_STEP)

#define SINGLE_TO_INT_STEP(n) VCVTTPS2DQ A(n), Y0; VPSLLD $31, ONES, Y1; VPCMPEQD Y0, Y1, Y1; VPOR Y1, STOPS, STOPS
TEXT singleToInt<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SINGLE_TO_INT_STEP)

#define INT_TO_SINGLE_STEP(n) VCVTDQ2PS A(n), Y0
TEXT intToSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(INT_TO_SINGLE_STEP)

// PLACE turns the address in R12 into a pointer, with its offset into the page in R14.
// The View is in CX. It leaves for fail unless there are so many bytes, aligned to size.
#define PLACE(size, bytes, fail) \
	TESTQ $(size-1), R12; JNE fail; \
	SUBQ View_Base(CX), R12; JCS fail; \
	MOVQ R12, R14; ADDQ $bytes, R14; JCS fail; CMPQ R14, View_Size(CX); JHI fail; \
	MOVWLZX R12, R14; CMPL R14, $((1<<const_PageBits)-bytes); JHI fail; \
	SHRQ $const_PageBits, R12; SHLQ $3, R12; ADDQ View_Pages(CX), R12; MOVQ (R12), R12; \
	TESTQ R12, R12; JEQ fail

// LOAD takes one word if the address is uniform, and else goes by groups of four
// lanes. A group whose words lie side by side needs one check and one read.
#define LOAD(size, scalar, vector, steps) \
	MOVL Op_B(SI), R12; MOVQ (R10)(R12*8), R12; ANDNQ R11, R12, R12; JNE stop; \
	TZCNTQ R11, DX; MOVQ (CX)(DX*8), CX; CMPQ CX, (Warp_Views+8)(DI); JCC stop; \
	IMUL3Q $View__size, CX, CX; ADDQ Warp_Views(DI), CX; \
	TESTQ R13, R13; JNE varying; \
	MOVQ (BX)(DX*8), R12; PLACE(size, size, stop); \
	scalar (R12)(R14*1), R12; VMOVQ R12, X0; VPBROADCASTQ X0, Y0; \
	XORL R12, R12; JMP fill<>(SB); \
varying: \
	VMOVDQU steps<>(SB), Y3; MOVQ R11, R13; \
next: \
	TZCNTQ R13, DX; JCS done; \
	SHRXQ DX, R13, R12; NOTL R12; TESTL $15, R12; JNE alone; \
	VPBROADCASTQ (BX)(DX*8), Y1; VPADDQ Y3, Y1, Y2; VPXOR (BX)(DX*8), Y2, Y2; VPTEST Y2, Y2; JNE alike; \
	MOVQ (BX)(DX*8), R12; PLACE(size, (4*size), alone); \
	vector (R12)(R14*1), Y0; \
group: \
	VMOVDQU Y0, (AX)(DX*8); MOVL $15, R12; SHLXQ DX, R12, R12; XORQ R12, R13; JMP next; \
alike: \
	VPXOR (BX)(DX*8), Y1, Y1; VPTEST Y1, Y1; JNE alone; \
	MOVQ (BX)(DX*8), R12; PLACE(size, size, stop); \
	scalar (R12)(R14*1), R12; VMOVQ R12, X0; VPBROADCASTQ X0, Y0; JMP group; \
alone: \
	MOVQ (BX)(DX*8), R12; PLACE(size, size, stop); \
	scalar (R12)(R14*1), R12; MOVQ R12, (AX)(DX*8); BLSRQ R13, R13; JMP next; \
done: \
	INCQ R13; JMP finish<>(SB); \
stop: \
	RET

TEXT load32<>(SB), NOSPLIT|NOFRAME, $0
	LOAD(4, MOVL, VPMOVZXDQ, fours)

TEXT load64<>(SB), NOSPLIT|NOFRAME, $0
	LOAD(8, MOVQ, VMOVDQU, eights)

#define KEEP(n)
TEXT fill<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(KEEP)

DATA routines<>+8(SB)/8, $copy<>(SB)
DATA routines<>+16(SB)/8, $select<>(SB)
DATA routines<>+24(SB)/8, $and<>(SB)
DATA routines<>+32(SB)/8, $or<>(SB)
DATA routines<>+40(SB)/8, $xor<>(SB)
DATA routines<>+48(SB)/8, $add<>(SB)
DATA routines<>+56(SB)/8, $sub<>(SB)
DATA routines<>+64(SB)/8, $mul32<>(SB)
DATA routines<>+72(SB)/8, $mul64<>(SB)
DATA routines<>+80(SB)/8, $shl<>(SB)
DATA routines<>+88(SB)/8, $lshr<>(SB)
DATA routines<>+96(SB)/8, $ashr<>(SB)
DATA routines<>+104(SB)/8, $signExtend<>(SB)
DATA routines<>+112(SB)/8, $equal<>(SB)
DATA routines<>+120(SB)/8, $less<>(SB)
DATA routines<>+128(SB)/8, $min<>(SB)
DATA routines<>+136(SB)/8, $max<>(SB)
DATA routines<>+144(SB)/8, $index<>(SB)
DATA routines<>+152(SB)/8, $addSingle<>(SB)
DATA routines<>+160(SB)/8, $subSingle<>(SB)
DATA routines<>+168(SB)/8, $mulSingle<>(SB)
DATA routines<>+176(SB)/8, $divSingle<>(SB)
DATA routines<>+184(SB)/8, $fmaSingle<>(SB)
DATA routines<>+192(SB)/8, $addDouble<>(SB)
DATA routines<>+200(SB)/8, $subDouble<>(SB)
DATA routines<>+208(SB)/8, $mulDouble<>(SB)
DATA routines<>+216(SB)/8, $divDouble<>(SB)
DATA routines<>+224(SB)/8, $fmaDouble<>(SB)
DATA routines<>+232(SB)/8, $orderSingle<>(SB)
DATA routines<>+240(SB)/8, $orderDouble<>(SB)
DATA routines<>+248(SB)/8, $singleToInt<>(SB)
DATA routines<>+256(SB)/8, $intToSingle<>(SB)
DATA routines<>+264(SB)/8, $load32<>(SB)
DATA routines<>+272(SB)/8, $load64<>(SB)
GLOBL routines<>(SB), RODATA, $280

#define FOUR(name, a, b, c, d) \
	DATA name<>+0(SB)/8, $a; DATA name<>+8(SB)/8, $b; DATA name<>+16(SB)/8, $c; DATA name<>+24(SB)/8, $d; \
	GLOBL name<>(SB), RODATA|NOPTR, $32
FOUR(fours, 0, 4, 8, 12)
FOUR(eights, 0, 8, 16, 24)
FOUR(descending, 3, 2, 1, 0)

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
