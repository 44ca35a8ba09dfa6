// What is the same for AVX2 and AVX-512. The file that includes this one defines
// the vector registers and the macros that differ, and the routines for loads.
//
// The routines jump to one another, and share these registers:
//
//	DI the Warp, SI the Op, R11 the mask, R15 RegShift
//	R8, R9, R10 the Warp's Regs, Undefined and Uniform
//	AX where the result goes; BX, CX, DX the operands; R12 the offset of a half
//	R13 zero if the operands are uniform
//
// A step computes the lanes at byte n, whose mask is k, into T0.

#define A(n) n(BX)(R12*1)
#define B(n) n(CX)(R12*1)
#define C(n) n(DX)(R12*1)

#define ADDRESS(r) SHLXQ R15, r, r; ADDQ R8, r

#define ENTER \
	MOVQ w+0(FP), DI; MOVQ ops+8(FP), SI; MOVQ Warp_Regs(DI), R8; MOVQ Warp_Undefined(DI), R9; \
	MOVQ Warp_Uniform(DI), R10; MOVQ Warp_Mask(DI), R11; MOVQ Warp_RegShift(DI), R15

// COUNT leaves the number of finished ops in SI. The product divides by their size.
#define COUNT SUBQ ops+8(FP), SI; IMUL3Q $((1<<32)/Op__size+1), SI, SI; SHRQ $32, SI

// DECODE sets the shared registers for the next op, or leaves for stop.
#define DECODE \
	MOVQ Op_Code(SI), R14; TESTQ R14, R14; JEQ stop; \
	MOVL Op_D(SI), AX; MOVL Op_A(SI), BX; MOVL Op_B(SI), CX; MOVL Op_C(SI), DX; \
	ANDNQ (R10)(AX*8), R11, R12; MOVQ R12, (R10)(AX*8); \
	MOVQ (R9)(AX*8), R12; ORQ (R9)(BX*8), R12; ORQ (R9)(CX*8), R12; ORQ (R9)(DX*8), R12; TESTQ R11, R12; JNE stop; \
	MOVQ (R10)(BX*8), R13; ANDQ (R10)(CX*8), R13; ANDQ (R10)(DX*8), R13; ANDNQ R11, R13, R13; \
	ADDRESS(AX); ADDRESS(BX); ADDRESS(CX); ADDRESS(DX); \
	VPBROADCASTQ Op_K1(SI), CONST1; VPBROADCASTQ Op_K2(SI), CONST2; VPBROADCASTQ Op_K3(SI), CONST3

#define JUMP_TO_ROUTINE LEAQ routines<>(SB), R12; MOVQ (R12)(R14*8), R14; XORL R12, R12; JMP R14

#define AB(n) MOVE A(n), T1; MOVE B(n), T2
#define ORDERED(n) XOR A(n), CONST2, T1; XOR B(n), CONST2, T2
#define MUL_BY_LOW(x, y) VPSRLQ $32, x, T3; VPMULUDQ y, T3, T3; VPSLLQ $32, T3, T3; VPMULUDQ y, x, T0; VPADDQ T3, T0, T0

#define COPY_STEP(n, k) MOVE A(n), T0
TEXT copy<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(COPY_STEP)

#define SELECT_STEP(n, k) MOVE A(n), T1; MOVE C(n), T0; TAKE_IF_ONE(T1, B(n))
TEXT select<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SELECT_STEP)

#define AND_STEP(n, k) MOVE A(n), T0; AND B(n), T0, T0
TEXT and<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(AND_STEP)

#define OR_STEP(n, k) MOVE A(n), T0; OR B(n), T0, T0
TEXT or<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(OR_STEP)

#define XOR_STEP(n, k) MOVE A(n), T0; XOR B(n), T0, T0
TEXT xor<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(XOR_STEP)

#define ADD_STEP(n, k) AB(n); VPADDQ T2, T1, T0; XOR T0, T1, T1; XOR T0, T2, T2; AND T2, T1, T1; STOP_IF(T1, CONST2, k); AND CONST1, T0, T0
TEXT add<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ADD_STEP)

#define SUB_STEP(n, k) AB(n); VPSUBQ T2, T1, T0; XOR T1, T2, T2; XOR T0, T1, T1; AND T2, T1, T1; STOP_IF(T1, CONST2, k); AND CONST1, T0, T0
TEXT sub<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SUB_STEP)

#define MUL32_STEP(n, k) AB(n); VPMULUDQ T2, T1, T0; OR T2, T1, T1; OR T0, T1, T1; STOP_IF(T1, CONST2, k); AND CONST1, T0, T0
TEXT mul32<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MUL32_STEP)

#define MUL64_STEP(n, k) AB(n); MUL_BY_LOW(T1, T2); VPSRLQ $32, T2, T2; VPMULUDQ T2, T1, T1; VPSLLQ $32, T1, T1; VPADDQ T1, T0, T0; AND CONST1, T0, T0
TEXT mul64<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MUL64_STEP)

#define SHL_STEP(n, k) AB(n); VPSLLVQ T2, T1, T0; OR T0, T1, T1; STOP_IF(T1, CONST2, k); STOP_IF(T2, CONST3, k); AND CONST1, T0, T0
TEXT shl<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SHL_STEP)

#define LSHR_STEP(n, k) AB(n); VPSRLVQ T2, T1, T0; STOP_IF(T2, CONST3, k)
TEXT lshr<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(LSHR_STEP)

#define ASHR_STEP(n, k) AB(n); XOR CONST2, T1, T1; VPSRLVQ T2, T1, T0; VPSRLVQ T2, CONST2, T1; VPSUBQ T1, T0, T0; STOP_IF(T2, CONST3, k); AND CONST1, T0, T0
TEXT ashr<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ASHR_STEP)

#define SIGN_EXTEND_STEP(n, k) XOR A(n), CONST2, T0; VPSUBQ CONST2, T0, T0; AND CONST1, T0, T0
TEXT signExtend<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SIGN_EXTEND_STEP)

#define EQUAL_STEP(n, k) MOVE A(n), T0; EQUAL(B(n), T0); XOR CONST1, T0, T0
TEXT equal<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(EQUAL_STEP)

#define LESS_STEP(n, k) ORDERED(n); GREATER(T1, T2); XOR CONST1, T0, T0
TEXT less<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(LESS_STEP)

#define MIN_STEP(n, k) ORDERED(n); MOVE B(n), T0; TAKE_IF_GREATER(T1, T2, A(n))
TEXT min<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MIN_STEP)

#define MAX_STEP(n, k) ORDERED(n); MOVE A(n), T0; TAKE_IF_GREATER(T1, T2, B(n))
TEXT max<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MAX_STEP)

#define INDEX_STEP(n, k) XOR B(n), CONST2, T1; VPSUBQ CONST2, T1, T1; MUL_BY_LOW(T1, CONST1); VPADDQ A(n), T0, T0; VPADDQ C(n), T0, T0
TEXT index<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(INDEX_STEP)

#define ADD_SINGLE_STEP(n, k) MOVE A(n), T0; VADDPS B(n), T0, T0; STOP_UNLESS_FINITE(k)
TEXT addSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ADD_SINGLE_STEP)

#define SUB_SINGLE_STEP(n, k) MOVE A(n), T0; VSUBPS B(n), T0, T0; STOP_UNLESS_FINITE(k)
TEXT subSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SUB_SINGLE_STEP)

#define MUL_SINGLE_STEP(n, k) MOVE A(n), T0; VMULPS B(n), T0, T0; STOP_UNLESS_FINITE(k)
TEXT mulSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MUL_SINGLE_STEP)

#define DIV_SINGLE_STEP(n, k) MOVE A(n), T0; VDIVPS B(n), T0, T0; AND CONST1, T0, T0; STOP_UNLESS_FINITE(k)
TEXT divSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(DIV_SINGLE_STEP)

#define FMA_SINGLE_STEP(n, k) AB(n); MOVE C(n), T0; VFMADD231PS T2, T1, T0; STOP_UNLESS_FINITE(k)
TEXT fmaSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(FMA_SINGLE_STEP)

#define ADD_DOUBLE_STEP(n, k) MOVE A(n), T0; VADDPD B(n), T0, T0; STOP_UNLESS_FINITE(k)
TEXT addDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ADD_DOUBLE_STEP)

#define SUB_DOUBLE_STEP(n, k) MOVE A(n), T0; VSUBPD B(n), T0, T0; STOP_UNLESS_FINITE(k)
TEXT subDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SUB_DOUBLE_STEP)

#define MUL_DOUBLE_STEP(n, k) MOVE A(n), T0; VMULPD B(n), T0, T0; STOP_UNLESS_FINITE(k)
TEXT mulDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(MUL_DOUBLE_STEP)

#define DIV_DOUBLE_STEP(n, k) MOVE A(n), T0; VDIVPD B(n), T0, T0; AND CONST1, T0, T0; STOP_UNLESS_FINITE(k)
TEXT divDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(DIV_DOUBLE_STEP)

#define FMA_DOUBLE_STEP(n, k) AB(n); MOVE C(n), T0; VFMADD231PD T2, T1, T0; STOP_UNLESS_FINITE(k)
TEXT fmaDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(FMA_DOUBLE_STEP)

#define ORDER_SINGLE_STEP(n, k) AB(n); ORDER_SINGLES(k)
TEXT orderSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ORDER_SINGLE_STEP)

#define ORDER_DOUBLE_STEP(n, k) AB(n); ORDER_DOUBLES(k)
TEXT orderDouble<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(ORDER_DOUBLE_STEP)

#define SINGLE_TO_INT_STEP(n, k) VCVTTPS2DQ A(n), T0; XOR CONST2, T0, T1; VPSUBQ CONST3, T1, T1; STOP_IF(T1, CONST1, k)
TEXT singleToInt<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(SINGLE_TO_INT_STEP)

#define INT_TO_SINGLE_STEP(n, k) VCVTDQ2PS A(n), T0
TEXT intToSingle<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(INT_TO_SINGLE_STEP)

#define INDEX32_STEP(n, k) VPMULDQ B(n), CONST1, T0; VPADDQ A(n), T0, T0; VPADDQ C(n), T0, T0
TEXT index32<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(INDEX32_STEP)

#define INDEX64_STEP(n, k) MOVE B(n), T0; VPSLLVQ CONST1, T0, T0; VPADDQ A(n), T0, T0; VPADDQ C(n), T0, T0
TEXT index64<>(SB), NOSPLIT|NOFRAME, $0
	LANEWISE(INDEX64_STEP)

TEXT threadID<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ Op_K1(SI), BX
	SHLQ $9, BX
	ADDQ Warp_Threads(DI), BX
	INCQ R13
	JMP  copy<>(SB)

TEXT blockID<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ         Op_K1(SI), BX
	VPBROADCASTD Warp_Block(DI)(BX*4), T0
	VPSRLQ       $32, T0, T0
	JMP          fill<>(SB)

#define STOP_AT_HORIZON MOVQ Op_K3(SI), R14; CMPQ R14, Warp_Horizon(DI); JGE stop

#define AGREE_STEP(n, k) XOR A(n), CONST1, T0; STOP_IF(T0, CONST2, k)
TEXT agree<>(SB), NOSPLIT|NOFRAME, $0
	STOP_AT_HORIZON
	LANEWISE(AGREE_STEP)

stop:
	RET

TEXT copyOnward<>(SB), NOSPLIT|NOFRAME, $0
	STOP_AT_HORIZON
	JMP copy<>(SB)

stop:
	RET

// PLACE turns the address in R12 into a pointer, with its offset into the page in R14.
// The View is in CX. It leaves for fail unless there are so many bytes, and they are aligned.
#define PLACE(bytes, fail) \
	TESTQ R12, Op_K1(SI); JNE fail; \
	SUBQ View_Base(CX), R12; JCS fail; \
	MOVQ R12, R14; ADDQ $bytes, R14; JCS fail; CMPQ R14, View_Size(CX); JHI fail; \
	MOVWLZX R12, R14; CMPL R14, $((1<<const_PageBits)-bytes); JHI fail; \
	SHRQ $const_PageBits, R12; SHLQ $3, R12; ADDQ View_Pages(CX), R12; MOVQ (R12), R12; \
	TESTQ R12, R12; JEQ fail

// FIND_VIEW leaves the first active lane in DX and a load's View in CX, or leaves for stop.
#define FIND_VIEW \
	MOVL Op_B(SI), R12; MOVQ (R10)(R12*8), R12; ANDNQ R11, R12, R12; JNE stop; \
	TZCNTQ R11, DX; MOVQ (CX)(DX*8), CX; CMPQ CX, (Warp_Views+8)(DI); JCC stop; \
	IMUL3Q $View__size, CX, CX; ADDQ Warp_Views(DI), CX

// LOAD_ONE reads the word of the lane in DX into R12.
#define LOAD_ONE(size, scalar) MOVQ (BX)(DX*8), R12; PLACE(size, stop); scalar (R12)(R14*1), R12

#define KEEP(n, k)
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
DATA routines<>+280(SB)/8, $index32<>(SB)
DATA routines<>+288(SB)/8, $index64<>(SB)
DATA routines<>+296(SB)/8, $threadID<>(SB)
DATA routines<>+304(SB)/8, $blockID<>(SB)
DATA routines<>+312(SB)/8, $agree<>(SB)
DATA routines<>+320(SB)/8, $copyOnward<>(SB)
GLOBL routines<>(SB), RODATA, $328

#define MULTIPLES(name, n) \
	DATA name<>+8(SB)/8, $n; DATA name<>+16(SB)/8, $(2*n); DATA name<>+24(SB)/8, $(3*n); DATA name<>+32(SB)/8, $(4*n); \
	DATA name<>+40(SB)/8, $(5*n); DATA name<>+48(SB)/8, $(6*n); DATA name<>+56(SB)/8, $(7*n); \
	GLOBL name<>(SB), RODATA|NOPTR, $64
MULTIPLES(fours, 4)
MULTIPLES(eights, 8)
