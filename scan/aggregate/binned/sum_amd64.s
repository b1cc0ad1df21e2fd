#include "textflag.h"
#include "go_asm.h"

#define SUMS R8
#define STRIDE R9
#define GROUPS R10
#define XS R11
#define YS R12
#define ROW R13
#define FRACTION R14
#define SUM DI
#define EXPONENT SI

#define SHIFTS Y12
#define BIN_MASK Y13
#define ZERO Y14
#define WORD_BITS Y11

// How far a term at the foot of the top bin is shifted for each word.
DATA shifts<>+0(SB)/8, $(3*const_binBits+const_tagBits)
DATA shifts<>+8(SB)/8, $(2*const_binBits+const_tagBits)
DATA shifts<>+16(SB)/8, $(const_binBits+const_tagBits)
DATA shifts<>+24(SB)/8, $const_tagBits
GLOBL shifts<>(SB), RODATA|NOPTR, $32

#define SPREAD(scalar, x, y) \
	VMOVQ        scalar, x \
	VPBROADCASTQ x, y

#define BEGIN \
	MOVQ    $((1<<const_fractionBits)-1), FRACTION     \
	MOVQ    $(((1<<const_binBits)-1)<<const_tagBits), AX \
	SPREAD(AX, X13, BIN_MASK)                          \
	VMOVDQU shifts<>(SB), SHIFTS                       \
	VPXOR   ZERO, ZERO, ZERO                           \
	XORL    ROW, ROW

// SPLIT is split, and leaves the loop for a float that is not finite. It uses up CX.
#define SPLIT(digits, exponent) \
	RORXQ $const_fractionBits, digits, exponent \
	ANDQ  FRACTION, digits                      \
	ANDL  $const_topExponent, exponent          \
	LEAQ  1(digits)(FRACTION*1), CX             \
	CMOVQNE CX, digits                          \
	CMPL  exponent, $const_topExponent          \
	JEQ   done                                  \
	CMPL  exponent, $1                          \
	ADCL  $-1, exponent

// PLACE finds the row's sum, and sets Y0 to the term's shift for each word and Y1 to its negative.
#define PLACE(lead) \
	MOVL    (GROUPS)(ROW*4), SUM          \
	IMULQ   STRIDE, SUM                   \
	ADDQ    SUMS, SUM                     \
placeAgain:                             \
	MOVBLZX (SUM), CX                     \
	IMUL3Q  $-const_binBits, CX, CX       \
	ADDQ    EXPONENT, CX                  \
	CMPQ    CX, $(const_binBits-lead)     \
	JGE     raise                         \
	MOVQ    CX, shift-8(SP)               \
	VPBROADCASTQ shift-8(SP), Y0          \
	VPADDQ  SHIFTS, Y0, Y0                \
	VPSUBQ  Y0, ZERO, Y1

// ADD_PIECES adds Y2, with the sign of Y3, unless that would fill the sum.
#define ADD_PIECES \
	VPCMPGTQ Y3, ZERO, Y3     \
	VPAND    BIN_MASK, Y2, Y2 \
	VPXOR    Y3, Y2, Y2       \
	VPSUBQ   Y3, Y2, Y2       \
	VPADDQ   (SUM), Y2, Y2    \
	VPADDQ   Y2, Y2, Y3       \
	VPXOR    Y2, Y3, Y3       \
	VTESTPD  Y3, Y3           \
	JNE      done             \
	VMOVDQU  Y2, (SUM)

// RAISE gives an empty sum its top bin, dividing by 40 with a product.
#define RAISE(lead) \
	CMPB   (SUM), $0          \
	JNE    done               \
	LEAL   lead(EXPONENT), CX \
	IMUL3L $52429, CX, CX     \
	SHRL   $21, CX            \
	VMOVQ  CX, X0             \
	VPOR   (SUM), Y0, Y0      \
	VMOVDQU Y0, (SUM)         \
	JMP    placeAgain

// func addFloats(sums *int64, stride int, groups *int32, xs *float64, n int) int
TEXT ·addFloats(SB), NOSPLIT, $16-48
	MOVQ sums+0(FP), SUMS
	MOVQ stride+8(FP), STRIDE
	MOVQ groups+16(FP), GROUPS
	MOVQ xs+24(FP), XS
	BEGIN

row:
	MOVQ         (XS)(ROW*8), AX
	SPLIT(AX, EXPONENT)
	PLACE(const_floatLead)
	SPREAD(AX, X2, Y2)
	VPBROADCASTQ (XS)(ROW*8), Y3
	VPSRLVQ      Y1, Y2, Y4
	VPSLLVQ      Y0, Y2, Y2
	VPOR         Y4, Y2, Y2
	ADD_PIECES
	INCQ         ROW
	CMPQ         ROW, n+32(FP)
	JB           row

done:
	MOVQ ROW, ret+40(FP)
	VZEROUPPER
	RET

raise:
	RAISE(const_floatLead)

// func addProducts(sums *int64, stride int, groups *int32, xs *float64, n int, ys *float64) int
TEXT ·addProducts(SB), NOSPLIT, $32-56
	MOVQ sums+0(FP), SUMS
	MOVQ stride+8(FP), STRIDE
	MOVQ groups+16(FP), GROUPS
	MOVQ xs+24(FP), XS
	MOVQ ys+40(FP), YS
	MOVL $64, AX
	SPREAD(AX, X11, WORD_BITS)
	BEGIN

row:
	MOVQ         (XS)(ROW*8), AX
	MOVQ         (YS)(ROW*8), DX
	SPLIT(AX, EXPONENT)
	SPLIT(DX, BX)
	ADDL         BX, EXPONENT
	MULQ         DX
	MOVQ         AX, low-16(SP)
	MOVQ         DX, high-24(SP)
	ORQ          DX, AX
	CMOVLEQ      AX, EXPONENT
	PLACE(const_productLead)
	VPBROADCASTQ low-16(SP), Y2
	VPBROADCASTQ high-24(SP), Y5
	VPSRLVQ      Y1, Y2, Y4
	VPSLLVQ      Y0, Y2, Y2
	VPOR         Y4, Y2, Y2
	VPADDQ       WORD_BITS, Y0, Y0
	VPSUBQ       WORD_BITS, Y1, Y1
	VPSRLVQ      Y1, Y5, Y4
	VPSLLVQ      Y0, Y5, Y5
	VPOR         Y4, Y5, Y5
	VPOR         Y5, Y2, Y2
	VPBROADCASTQ (XS)(ROW*8), Y3
	VPBROADCASTQ (YS)(ROW*8), Y4
	VPXOR        Y4, Y3, Y3
	ADD_PIECES
	INCQ         ROW
	CMPQ         ROW, n+32(FP)
	JB           row

done:
	MOVQ ROW, ret+48(FP)
	VZEROUPPER
	RET

raise:
	RAISE(const_productLead)
