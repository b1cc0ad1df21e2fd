#include "textflag.h"
#include "go_asm.h"

// These follow their portable twins in number.go, digits.go and float.go step by step.

// CONSTANT defines four lanes of one value, to be used straight from memory.
#define CONSTANT(name, value) \
	DATA  name<>+0(SB)/8, $value  \
	DATA  name<>+8(SB)/8, $value  \
	DATA  name<>+16(SB)/8, $value \
	DATA  name<>+24(SB)/8, $value \
	GLOBL name<>(SB), RODATA|NOPTR, $32

CONSTANT(allButSign, 0x7FFFFFFFFFFFFFFF)
CONSTANT(exponentField, 0x7FF0000000000000)
CONSTANT(half, 0.5)
CONSTANT(ten, 10.0)
CONSTANT(tenMillion, 1e7)
CONSTANT(plainFrom, 1e-4)
CONSTANT(plainBelow, 1e16)
CONSTANT(notPlain, const_notPlain)
CONSTANT(bothFlags, (const_notPlain+const_unproven))

#define NEAREST $8
#define FLOOR $9

#define EQUAL $0x00
#define LESS $0x11
#define NOT_EQUAL $0x04
#define AT_LEAST $0x1D

// SCALE_OF leaves in a register the offset of a value's floatScale, which has 32 bytes.
#define SCALE_OF(lane, register) \
	MOVWLZX (8*lane+6)(SI)(BX*8), register \
	ANDL    $0x7FF0, register

// func shortestAVX2(w *numberWriter, values *float64, n int, format *FloatFormat)
TEXT ·shortestAVX2(SB), NOSPLIT, $0-32
	MOVQ         w+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         format+24(FP), R8
	VBROADCASTSD FloatFormat_halfUnit(R8), Y11
	VMOVDQU      plainBelow<>(SB), Y12
	VMOVDQU      allButSign<>(SB), Y13
	VPXOR        Y14, Y14, Y14
	XORL         BX, BX

block:
	// Plain loads beat a gather on processors whose gather is microcoded or mitigated.
	SCALE_OF(0, AX)
	SCALE_OF(1, DX)
	SCALE_OF(2, R9)
	SCALE_OF(3, R10)
	VMOVDQU     (R8)(AX*2), X0
	VMOVDQU     (R8)(DX*2), X1
	VINSERTI128 $1, (R8)(R9*2), Y0, Y0
	VINSERTI128 $1, (R8)(R10*2), Y1, Y1
	VUNPCKLPD   Y1, Y0, Y2                // high
	VUNPCKHPD   Y1, Y0, Y3                // low
	VMOVDQU     16(R8)(AX*2), X0
	VMOVDQU     16(R8)(DX*2), X1
	VINSERTI128 $1, 16(R8)(R9*2), Y0, Y0
	VINSERTI128 $1, 16(R8)(R10*2), Y1, Y1
	VUNPCKLPD   Y1, Y0, Y9                // margin
	VUNPCKHPD   Y1, Y0, Y10               // point

	VANDPD (SI)(BX*8), Y13, Y0          // x
	VANDPD exponentField<>(SB), Y0, Y1  // powerOfTwo
	VMULPD Y2, Y1, Y8
	VMULPD Y11, Y8, Y8                  // reach

	VMULPD      Y2, Y0, Y4    // product
	VFMSUB213PD Y4, Y0, Y2
	VFMADD231PD Y3, Y0, Y2    // what the product lacks
	VROUNDPD    FLOOR, Y4, Y5
	VSUBPD      Y5, Y4, Y4
	VADDPD      Y2, Y4, Y4
	VROUNDPD    FLOOR, Y4, Y2 // carry
	VADDPD      Y2, Y5, Y5    // whole
	VSUBPD      Y2, Y4, Y4    // fraction

	VMULPD   ten<>(SB), Y4, Y2
	VROUNDPD NEAREST, Y2, Y6    // tenths
	VSUBPD   Y6, Y2, Y2
	VANDPD   Y13, Y2, Y2
	VMOVDQU  half<>(SB), Y3
	VSUBPD   Y2, Y3, Y2
	VROUNDPD NEAREST, Y4, Y7    // nearest
	VSUBPD   Y7, Y4, Y3
	VANDPD   Y13, Y3, Y3        // distance
	VSUBPD   Y8, Y3, Y3
	VCMPPD   LESS, Y14, Y3, Y8  // an integer is within reach
	VANDPD   Y13, Y3, Y3
	VMINPD   Y3, Y2, Y2         // clearance
	VANDPD   Y8, Y7, Y7
	VADDPD   Y7, Y5, Y5
	VANDNPD  Y6, Y8, Y6

	CMPB        FloatFormat_short(R8), $0
	JEQ         placed
	VFMADD132PD ten<>(SB), Y6, Y5
	VMULPD      tenMillion<>(SB), Y5, Y5
	VPXOR       Y6, Y6, Y6

placed:
	VMOVDQU Y5, numberWriter_whole(DI)(BX*8)
	VMOVDQU Y6, numberWriter_tenths(DI)(BX*8)

	VCMPPD  LESS, Y2, Y9, Y2
	VCMPPD  NOT_EQUAL, Y1, Y0, Y1
	VANDPD  Y1, Y2, Y2
	VCMPPD  EQUAL, Y14, Y4, Y4
	VORPD   Y4, Y2, Y2                     // proven
	VANDNPD bothFlags<>(SB), Y2, Y2
	VCMPPD  LESS, plainFrom<>(SB), Y0, Y1
	VCMPPD  NOT_EQUAL, Y14, Y0, Y3
	VANDPD  Y3, Y1, Y1
	VCMPPD  AT_LEAST, Y12, Y0, Y3
	VORPD   Y3, Y1, Y1
	VANDPD  notPlain<>(SB), Y1, Y1
	VORPD   Y2, Y10, Y10
	VORPD   Y1, Y10, Y10
	VMOVDQU Y10, numberWriter_points(DI)(BX*8)

	ADDQ $4, BX
	CMPQ BX, CX
	JB   block
	VZEROUPPER
	RET

// The low bits of a float from 2^52 up to 2^53 are its excess over 2^52, which converts
// between floats and integers where AVX2 has no instruction for it.
CONSTANT(twoTo52, 0x4330000000000000)
CONSTANT(middleOfThem, (0x4330000000000000+const_largestMagnitude))
CONSTANT(largestMagnitude, const_largestMagnitude)

// func magnitudesAVX2(w *numberWriter, values *int64, n int, point int64)
TEXT ·magnitudesAVX2(SB), NOSPLIT, $0-32
	MOVQ         w+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         n+16(FP), CX
	VPBROADCASTQ point+24(FP), Y10
	VMOVDQU      middleOfThem<>(SB), Y11
	VPXOR        Y14, Y14, Y14
	XORL         BX, BX

block:
	VMOVDQU  (SI)(BX*8), Y0
	VPADDQ   Y11, Y0, Y1
	VSUBPD   Y11, Y1, Y1
	VANDPD   allButSign<>(SB), Y1, Y1
	VMOVDQU  Y1, numberWriter_whole(DI)(BX*8)
	VMOVDQU  Y14, numberWriter_tenths(DI)(BX*8)
	VPADDQ   largestMagnitude<>(SB), Y0, Y0
	VPSRLQ   $52, Y0, Y0
	VPCMPEQQ Y14, Y0, Y0
	VPANDN   bothFlags<>(SB), Y0, Y0
	VPOR     Y10, Y0, Y0
	VMOVDQU  Y0, numberWriter_points(DI)(BX*8)
	ADDQ     $4, BX
	CMPQ     BX, CX
	JB       block
	VZEROUPPER
	RET

CONSTANT(hundredMillion, 1e8)
CONSTANT(hundredMillionth, 1e-8)
CONSTANT(overTenThousand, 109951163)          // times 2^-40
CONSTANT(tenThousand, 10000)
CONSTANT(overHundred, 0x0000147B0000147B)     // 5243, times 2^-19
CONSTANT(hundred, 0x0000006400000064)
CONSTANT(overTen, 0x199A199A199A199A)         // 6554, times 2^-16
CONSTANT(tensToFirstByte, 0x09FF09FF09FF09FF) // 10×256 - 1
CONSTANT(lowDigit, 15)
CONSTANT(asciiZeros, const_ASCIIZeros)

// EIGHT_DIGITS is EightDigits as text, for the low 32 bits of each lane.
#define EIGHT_DIGITS(n, t, u) \
	VPMULUDQ overTenThousand<>(SB), n, t \
	VPSRLQ   $40, t, t                   \
	VPMULUDQ tenThousand<>(SB), t, u     \
	VPSUBD   u, n, n                     \
	VPSLLQ   $32, n, n                   \
	VPOR     t, n, n                     \
	VPMULHUW overHundred<>(SB), n, t     \
	VPSRLW   $3, t, t                    \
	VPMULLW  hundred<>(SB), t, u         \
	VPSUBW   u, n, n                     \
	VPSLLD   $16, n, n                   \
	VPOR     t, n, n                     \
	VPMULHUW overTen<>(SB), n, t         \
	VPMULLW  tensToFirstByte<>(SB), t, t \
	VPSLLW   $8, n, n                    \
	VPSUBW   t, n, n                     \
	VPOR     Y14, n, n

// func spellAVX2(w *numberWriter, n int)
//
// It rounds n up to whole blocks of four, for which a tile has room.
TEXT ·spellAVX2(SB), NOSPLIT, $0-16
	MOVQ    w+0(FP), SI
	MOVQ    n+8(FP), CX
	LEAQ    numberWriter_rows(SI), DI
	VMOVDQU twoTo52<>(SB), Y13
	VMOVDQU asciiZeros<>(SB), Y14
	XORL    BX, BX

block:
	// The float nearest to 1e-8 is above it by so little that the quotient of any integer
	// below 2^53 is not rounded up to the next whole number.
	VMOVDQU      numberWriter_whole(SI)(BX*8), Y1
	VMULPD       hundredMillionth<>(SB), Y1, Y0
	VROUNDPD     FLOOR, Y0, Y0
	VFNMADD231PD hundredMillion<>(SB), Y0, Y1
	VADDPD       Y13, Y0, Y0
	VADDPD       Y13, Y1, Y1
	EIGHT_DIGITS(Y0, Y2, Y3)
	EIGHT_DIGITS(Y1, Y4, Y5)
	VADDPD       numberWriter_tenths(SI)(BX*8), Y13, Y2
	VPAND        lowDigit<>(SB), Y2, Y2
	VPOR         Y14, Y2, Y2

	// Each row is zeros and then its lane of Y0, Y1 and Y2.
	VPUNPCKLQDQ Y0, Y14, Y3
	VPUNPCKLQDQ Y2, Y1, Y4
	VPUNPCKHQDQ Y0, Y14, Y5
	VPUNPCKHQDQ Y2, Y1, Y6
	VPERM2I128  $0x20, Y4, Y3, Y0
	VPERM2I128  $0x20, Y6, Y5, Y1
	VPERM2I128  $0x31, Y4, Y3, Y2
	VPERM2I128  $0x31, Y6, Y5, Y3
	VMOVDQU     Y0, (DI)
	VMOVDQU     Y1, 32(DI)
	VMOVDQU     Y2, 64(DI)
	VMOVDQU     Y3, 96(DI)

	ADDQ $128, DI
	ADDQ $4, BX
	CMPQ BX, CX
	JB   block
	VZEROUPPER
	RET

CONSTANT(exponentBelow, 0.9999e-4)

// BEGIN_VALUE starts its span, writes its sign, and leaves in AX a bit for each digit that is not 0.
#define BEGIN_VALUE \
	MOVL      DI, Span_Start(R10)(BX*8) \
	MOVB      $'-', (R9)(DI*1)          \
	BTQ       $63, (R11)(BX*8)          \
	ADCQ      $0, DI                    \
	VMOVDQU   (SI), Y0                  \
	VPCMPGTB  Y14, Y0, Y0               \
	VPMOVMSKB Y0, AX

// func layOutAVX2(w *numberWriter, dst *byte, length int, spans *Span, words *int64, decimals, from, to int) (newLength, next int)
//
// Each piece is copied whole registers at a time, and the next overwrites the excess.
TEXT ·layOutAVX2(SB), NOSPLIT, $8-80
	MOVQ    w+0(FP), R8
	MOVQ    dst+8(FP), R9
	MOVQ    length+16(FP), DI
	MOVQ    spans+24(FP), R10
	MOVQ    words+32(FP), R11
	MOVQ    from+48(FP), BX
	MOVQ    BX, SI
	SHLQ    $5, SI
	LEAQ    numberWriter_rows(R8)(SI*1), SI
	VMOVDQU numberWriter_suffixStart(R8), Y13
	MOVQ    (numberWriter_suffix+8)(R8), R13
	VMOVDQU asciiZeros<>(SB), Y14
	MOVQ    decimals+40(FP), AX
	MOVL    $1, R12
	BTSL    AX, R12                          // the digits that always show, from the one before the point
	MOVQ    $1, (SP)                         // 1 if there is a point, or else 0
	TESTQ   AX, AX
	SETNE   (SP)

value:
	MOVQ numberWriter_points(R8)(BX*8), CX
	CMPQ CX, $32
	JAE  flagged

	BEGIN_VALUE
	DECL    CX                // the digit before the point
	SHLXL   CX, R12, DX
	ORL     DX, AX
	TZCNTL  AX, DX            // the first digit shown
	BSRL    AX, AX            // and the last
	VMOVDQU (SI)(DX*1), Y0
	VMOVDQU 1(SI)(CX*1), Y1
	VMOVDQU Y0, (R9)(DI*1)
	SUBQ    DX, DI
	LEAQ    (DI)(CX*1), DX
	MOVB    $'.', 1(R9)(DX*1)
	VMOVDQU Y1, 2(R9)(DX*1)
	ADDQ    (SP), AX
	LEAQ    1(DI)(AX*1), DI

suffix:
	VMOVDQU Y13, (R9)(DI*1)
	CMPQ    R13, $const_Stride
	JA      longSuffix

written:
	ADDQ R13, DI
	MOVL DI, AX
	SUBL Span_Start(R10)(BX*8), AX
	MOVL AX, Span_Length(R10)(BX*8)
	ADDQ $32, SI
	INCQ BX
	CMPQ BX, to+56(FP)
	JB   value

done:
	MOVQ DI, newLength+64(FP)
	MOVQ BX, next+72(FP)
	VZEROUPPER
	RET

flagged:
	MOVQ     $const_unproven, AX
	TESTQ    AX, CX
	JNZ      done
	VMOVQ    (R11)(BX*8), X0
	VANDPD   allButSign<>(SB), X0, X0
	VUCOMISD plainBelow<>(SB), X0
	JAE      scientific
	VUCOMISD exponentBelow<>(SB), X0
	JAE      done

scientific:
	BEGIN_VALUE
	TZCNTL  AX, DX                                      // the first digit
	BSRL    AX, AX                                      // and the last
	VMOVDQU (SI)(DX*1), Y0
	VMOVDQU Y0, 1(R9)(DI*1)
	VPEXTRB $0, X0, (R9)(DI*1)
	MOVB    $'.', 1(R9)(DI*1)
	SUBL    DX, AX
	CMPL    AX, $1
	SBBQ    $-2, AX                                     // their length, with the point unless one stands alone
	ADDQ    AX, DI
	MOVLQSX CX, CX
	SUBQ    DX, CX
	LEAQ    ·exponents+(8*(const_largestPower-1))(SB), DX
	MOVQ    (DX)(CX*8), CX
	MOVQ    CX, (R9)(DI*1)
	SHRQ    $56, CX
	ADDQ    CX, DI
	JMP     suffix

longSuffix:
	MOVQ numberWriter_suffix(R8), CX
	LEAQ (R9)(DI*1), DX
	MOVQ R13, AX

stride: // from the end, until the rest is what was written already
	SUBQ    $const_Stride, AX
	VMOVDQU (CX)(AX*1), Y0
	VMOVDQU Y0, (DX)(AX*1)
	CMPQ    AX, $const_Stride
	JA      stride
	JMP     written
