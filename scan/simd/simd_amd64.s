#include "textflag.h"
#include "go_asm.h"

// func highestAVX2(values *int32, n int) uint32
TEXT ·highestAVX2(SB), NOSPLIT, $0-20
	MOVQ  values+0(FP), SI
	MOVQ  n+8(FP), CX
	VPXOR Y0, Y0, Y0

block:
	VPMAXUD -32(SI)(CX*4), Y0, Y0
	SUBQ    $8, CX
	JNZ     block

	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4E, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xB1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+16(FP)
	VZEROUPPER
	RET

// func orShiftedAVX2(dst, values *int32, n, shift int)
TEXT ·orShiftedAVX2(SB), NOSPLIT, $0-32
	MOVQ  dst+0(FP), DI
	MOVQ  values+8(FP), SI
	MOVQ  n+16(FP), CX
	VMOVQ shift+24(FP), X1

block:
	VMOVDQU -32(SI)(CX*4), Y0
	VPSLLD  X1, Y0, Y0
	VPOR    -32(DI)(CX*4), Y0, Y0
	VMOVDQU Y0, -32(DI)(CX*4)
	SUBQ    $8, CX
	JNZ     block
	VZEROUPPER
	RET

// The selecting kernels keep the block's first position in BX and in every lane of Y1,
// and the number of positions written in R10.
#define BEGIN_SELECTING \
	XORL         BX, BX     \
	XORL         R10, R10   \
	VPXOR        Y1, Y1, Y1 \
	MOVL         $8, AX     \
	VMOVD        AX, X2     \
	VPBROADCASTD X2, Y2

// EMIT_POSITIONS writes those of the lanes set in AX, and compares the next block with the end.
#define EMIT_POSITIONS \
	VPMOVSXBD (R9)(AX*8), Y0  \
	VPADDD    Y1, Y0, Y0      \
	VMOVDQU   Y0, (DI)(R10*4) \
	POPCNTL   AX, AX          \
	ADDQ      AX, R10         \
	VPADDD    Y2, Y1, Y1      \
	ADDQ      $8, BX          \
	CMPQ      BX, CX

// Plain loads beat a gather on processors whose gather is microcoded or mitigated.
#define ADD_TRUTH(lane) \
	MOVL (4*lane)(SI)(BX*4), DX \
	ADDL AX, AX                 \
	ADDL (R8)(DX*8), AX

// func selectAVX2(out, codes *int32, n int, truths *int64, lanes *[256][8]int8) int
TEXT ·selectAVX2(SB), NOSPLIT, $0-48
	MOVQ out+0(FP), DI
	MOVQ codes+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ truths+24(FP), R8
	MOVQ lanes+32(FP), R9
	BEGIN_SELECTING

block:
	XORL    AX, AX
	ADD_TRUTH(7)
	ADD_TRUTH(6)
	ADD_TRUTH(5)
	ADD_TRUTH(4)
	ADD_TRUTH(3)
	ADD_TRUTH(2)
	ADD_TRUTH(1)
	ADD_TRUTH(0)
	MOVBLZX AX, AX
	EMIT_POSITIONS
	JB      block

	MOVQ R10, ret+40(FP)
	VZEROUPPER
	RET

// func setBitsAVX2(out *int32, bitmap *uint64, n int, lanes *[256][8]int8, first int32) int
TEXT ·setBitsAVX2(SB), NOSPLIT, $0-48
	MOVQ         out+0(FP), DI
	MOVQ         bitmap+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         lanes+24(FP), R9
	BEGIN_SELECTING
	MOVL         first+32(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1

block:
	MOVBLZX (SI), AX
	INCQ    SI
	EMIT_POSITIONS
	JB      block

	MOVQ R10, ret+40(FP)
	VZEROUPPER
	RET

#define CONSTANT Y5

#define TEST_INTS \
	VPCMPGTQ Y3, CONSTANT, Y4 \
	VPCMPEQQ Y3, CONSTANT, Y3

#define TEST_FLOATS \
	VCMPPD $0x1E, Y3, CONSTANT, Y4 \
	VCMPPD $0, Y3, CONSTANT, Y3

// COMPARE_FOUR takes a test that sets Y4 where Y3 is less, and Y3 where it is equal.
#define COMPARE_FOUR(test, offset, bits) \
	VMOVDQU   offset(SI)(BX*8), Y3 \
	test                           \
	VPAND     Y6, Y4, Y4           \
	VPAND     Y7, Y3, Y3           \
	VPOR      Y4, Y3, Y3           \
	VMOVMSKPD Y3, bits

#define COMPARE(test) \
	VPBROADCASTQ outcomeMasks_less(R8), Y6  \
	VPBROADCASTQ outcomeMasks_equal(R8), Y7 \
	MOVQ         outcomeMasks_flip(R8), R8  \
	BEGIN_SELECTING                         \
block:                                          \
	COMPARE_FOUR(test, 0, AX)               \
	COMPARE_FOUR(test, 32, DX)              \
	SHLL         $4, DX                     \
	ORL          DX, AX                     \
	XORL         R8, AX                     \
	EMIT_POSITIONS                          \
	JB           block                      \
	VZEROUPPER

// func compareIntsAVX2(out *int32, values *int64, n int, constant int64, masks *outcomeMasks, lanes *[256][8]int8) int
TEXT ·compareIntsAVX2(SB), NOSPLIT, $0-56
	MOVQ         out+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         n+16(FP), CX
	VPBROADCASTQ constant+24(FP), CONSTANT
	MOVQ         masks+32(FP), R8
	MOVQ         lanes+40(FP), R9
	COMPARE(TEST_INTS)
	MOVQ         R10, ret+48(FP)
	RET

// func compareFloatsAVX2(out *int32, values *float64, n int, constant float64, masks *outcomeMasks, lanes *[256][8]int8) int
TEXT ·compareFloatsAVX2(SB), NOSPLIT, $0-56
	MOVQ         out+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         n+16(FP), CX
	VPBROADCASTQ constant+24(FP), CONSTANT
	MOVQ         masks+32(FP), R8
	MOVQ         lanes+40(FP), R9
	COMPARE(TEST_FLOATS)
	MOVQ         R10, ret+48(FP)
	RET

// func dropNegativeAVX2(values *int32, n int, lanes *[256][8]int8) int
TEXT ·dropNegativeAVX2(SB), NOSPLIT, $0-32
	MOVQ values+0(FP), SI
	MOVQ n+8(FP), CX
	MOVQ lanes+16(FP), R9
	XORL BX, BX
	XORL R10, R10

block:
	VMOVDQU   (SI)(BX*4), Y0
	VMOVMSKPS Y0, AX
	XORL      $0xFF, AX
	VPMOVSXBD (R9)(AX*8), Y1
	VPERMD    Y0, Y1, Y0
	VMOVDQU   Y0, (SI)(R10*4)
	POPCNTL   AX, AX
	ADDQ      AX, R10
	ADDQ      $8, BX
	CMPQ      BX, CX
	JB        block

	MOVQ R10, ret+24(FP)
	VZEROUPPER
	RET

// func packAVX2(bits *truthBits, truths *int64, n int)
TEXT ·packAVX2(SB), NOSPLIT, $0-24
	MOVQ bits+0(FP), DI
	MOVQ truths+8(FP), SI
	MOVQ n+16(FP), CX

block:
	VMOVDQU   (SI), Y0
	VMOVDQU   32(SI), Y1
	VPSLLQ    $63, Y0, Y0
	VPSLLQ    $63, Y1, Y1
	VMOVMSKPD Y0, AX
	VMOVMSKPD Y1, BX
	SHLL      $4, BX
	ORL       BX, AX
	MOVB      AX, (DI)
	INCQ      DI
	ADDQ      $64, SI
	SUBQ      $8, CX
	JNZ       block
	VZEROUPPER
	RET

// func selectByBitsAVX2(out, codes *int32, n int, bits *truthBits, lanes *[256][8]int8) int
TEXT ·selectByBitsAVX2(SB), NOSPLIT, $0-48
	MOVQ     bits+24(FP), R8
	VMOVDQU  (R8), Y8
	VMOVDQU  32(R8), Y9
	VPCMPEQD Y10, Y10, Y10
	VPSRLD   $27, Y10, Y10    // 31 in every lane
	MOVQ     out+0(FP), DI
	MOVQ     codes+8(FP), SI
	MOVQ     n+16(FP), CX
	MOVQ     lanes+32(FP), R9
	BEGIN_SELECTING

block:
	// Of a code's nine bits, the top one picks the register, the next three a word
	// of it, and the low five the bit to shift into that word's sign.
	VMOVDQU   (SI)(BX*4), Y3
	VPSRLD    $5, Y3, Y4
	VPERMD    Y8, Y4, Y5
	VPERMD    Y9, Y4, Y6
	VPSLLD    $23, Y3, Y4
	VBLENDVPS Y4, Y6, Y5, Y5
	VPANDN    Y10, Y3, Y3
	VPSLLVD   Y3, Y5, Y5
	VMOVMSKPS Y5, AX
	EMIT_POSITIONS
	JB        block

	MOVQ R10, ret+40(FP)
	VZEROUPPER
	RET

// func expandAVX2(dst, src *int32, n int, present *uint64, ranks *[256][8]int8, filler int32) int
TEXT ·expandAVX2(SB), NOSPLIT, $0-56
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         present+24(FP), R8
	MOVQ         ranks+32(FP), R9
	MOVL         filler+40(FP), AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2
	XORL         R10, R10           // values used

block:
	MOVBLZX   (R8), AX
	VPMOVSXBD (R9)(AX*8), Y1
	VPERMD    (SI)(R10*4), Y1, Y0
	VBLENDVPS Y1, Y2, Y0, Y0      // a rank of -1 takes the filler
	VMOVDQU   Y0, (DI)
	POPCNTL   AX, AX
	ADDQ      AX, R10
	INCQ      R8
	ADDQ      $32, DI
	SUBQ      $8, CX
	JNZ       block

	MOVQ R10, ret+48(FP)
	VZEROUPPER
	RET

#define LOCATE(lane) \
	MOVL      (4*lane)(SI)(BX*4), AX \
	VPMOVZXDQ (R9)(AX*8), X0         \
	VPADDQ    X1, X0, X0             \
	VMOVDQU   X0, (DI)               \
	ADDQ      R8, DI

// LOCATE_AND_FETCH also prefetches the cell's text, and the span of a later row.
#define LOCATE_AND_FETCH(lane) \
	LOCATE(lane)                       \
	VMOVQ      X0, AX                  \
	PREFETCHT0 (AX)                    \
	MOVL       (4*lane)(R13)(BX*4), AX \
	PREFETCHT0 (R9)(AX*8)

#define EACH_OF_EIGHT(do) \
	do(0); do(1); do(2); do(3); do(4); do(5); do(6); do(7); \
	ADDQ $8, BX; \
	CMPQ BX, R10

// func locateAVX2(tile *location, columns *Cells, count, from, to, ahead int)
TEXT ·locateAVX2(SB), NOSPLIT, $0-48
	MOVQ   tile+0(FP), R11
	MOVQ   columns+8(FP), CX
	MOVQ   count+16(FP), DX
	IMUL3Q $location__size, DX, R8
	MOVQ   to+32(FP), R10
	MOVQ   ahead+40(FP), R12

column:
	MOVQ  Cells_Index(CX), SI
	MOVQ  Cells_Spans(CX), R9
	VMOVQ Cells_Text(CX), X1
	MOVQ  from+24(FP), BX
	MOVQ  R11, DI
	TESTQ R12, R12
	JS    block
	LEAQ  (SI)(R12*4), R13

fetchingBlock:
	PREFETCHT0 128(R13)(BX*4)
	EACH_OF_EIGHT(LOCATE_AND_FETCH)
	JB         fetchingBlock
	JMP        located

block:
	EACH_OF_EIGHT(LOCATE)
	JB block

located:
	ADDQ $location__size, R11
	ADDQ $Cells__size, CX
	DECQ DX
	JNZ  column
	RET

#define LOAD(i, length, text) \
	MOVQ    (location__size*i+location_address)(SI), AX    \
	MOVQ    (location__size*i+location_length)(SI), length \
	VMOVDQU (AX), text \
	ORQ     length, R14

#define STORE(length, text) \
	VMOVDQU text, (DI) \
	ADDQ    length, DI

// The output is seldom in the cache, and stores wait for it in turn unless it is fetched this far ahead.
#define AHEAD 2048

// func copyAVX2(dst *byte, tile *location, n int) int
TEXT ·copyAVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ tile+8(FP), SI
	MOVQ n+16(FP), CX

block:
	XORL R14, R14
	LOAD(0, BX, Y0)
	LOAD(1, DX, Y1)
	LOAD(2, R8, Y2)
	LOAD(3, R9, Y3)
	LOAD(4, R10, Y4)
	LOAD(5, R11, Y5)
	LOAD(6, R12, Y6)
	LOAD(7, R13, Y7)
	CMPQ R14, $const_Stride
	JAE  long
	STORE(BX, Y0)
	STORE(DX, Y1)
	STORE(R8, Y2)
	STORE(R9, Y3)
	STORE(R10, Y4)
	STORE(R11, Y5)
	STORE(R12, Y6)
	STORE(R13, Y7)
	PREFETCHT0 AHEAD(DI)
	PREFETCHT0 (AHEAD+64)(DI)
	ADDQ $(8*location__size), SI

copied:
	SUBQ $8, CX
	JNZ  block

	SUBQ dst+0(FP), DI
	MOVQ DI, ret+24(FP)
	VZEROUPPER
	RET

long:
	MOVL $8, R8

cell:
	MOVQ location_address(SI), BX
	MOVQ location_length(SI), DX
	XORL AX, AX

stride:
	VMOVDQU (BX)(AX*1), Y0
	VMOVDQU Y0, (DI)(AX*1)
	PREFETCHT0 AHEAD(DI)(AX*1)
	ADDQ    $const_Stride, AX
	CMPQ    AX, DX
	JB      stride
	ADDQ    DX, DI
	ADDQ    $location__size, SI
	DECL    R8
	JNZ     cell
	JMP     copied

// NARROW keeps the lesser lanes of low and lows in low, and the greater of high and highs in high.
#define NARROW(lows, highs, low, high) \
	VPCMPGTQ  lows, low, Y6       \
	VPCMPGTQ  high, highs, Y7     \
	VBLENDVPD Y6, lows, low, low  \
	VBLENDVPD Y7, highs, high, high

// func rangeAVX2(values *int64, n int) (low, high int64)
TEXT ·rangeAVX2(SB), NOSPLIT, $0-32
	MOVQ    values+0(FP), SI
	MOVQ    n+8(FP), CX
	VMOVDQU (SI), Y0
	VMOVDQA Y0, Y1
	VMOVDQA Y0, Y2
	VMOVDQA Y0, Y3

block:
	VMOVDQU (SI), Y4
	VMOVDQU 32(SI), Y5
	NARROW(Y4, Y4, Y0, Y1)
	NARROW(Y5, Y5, Y2, Y3)
	ADDQ    $64, SI
	SUBQ    $8, CX
	JNZ     block

	NARROW(Y2, Y3, Y0, Y1)
	VPERMQ $0x4E, Y0, Y2
	VPERMQ $0x4E, Y1, Y3
	NARROW(Y2, Y3, Y0, Y1)
	VPERMQ $0xB1, Y0, Y2
	VPERMQ $0xB1, Y1, Y3
	NARROW(Y2, Y3, Y0, Y1)
	VMOVQ  X0, low+16(FP)
	VMOVQ  X1, high+24(FP)
	VZEROUPPER
	RET

// func floatRangeAVX2(values *float64, n int) (low, high float64)
TEXT ·floatRangeAVX2(SB), NOSPLIT, $0-32
	MOVQ    values+0(FP), SI
	MOVQ    n+8(FP), CX
	VMOVUPD (SI), Y0
	VMOVAPD Y0, Y1
	VPXOR   Y2, Y2, Y2 // all ones, which is a NaN, in the lanes that had one

block:
	VMOVUPD (SI), Y3
	VMOVUPD 32(SI), Y4
	VCMPPD  $3, Y3, Y4, Y5
	VORPD   Y5, Y2, Y2
	VMINPD  Y3, Y4, Y5
	VMAXPD  Y3, Y4, Y4
	VMINPD  Y5, Y0, Y0
	VMAXPD  Y4, Y1, Y1
	ADDQ    $64, SI
	SUBQ    $8, CX
	JNZ     block

#define FOLD(lanes) \
	VPERMPD lanes, Y0, Y3 \
	VPERMPD lanes, Y1, Y4 \
	VPERMPD lanes, Y2, Y5 \
	VMINPD  Y3, Y0, Y0    \
	VMAXPD  Y4, Y1, Y1    \
	VORPD   Y5, Y2, Y2

	FOLD($0x4E)
	FOLD($0xB1)
	VORPD  Y2, Y0, Y0
	VORPD  Y2, Y1, Y1
	VMOVSD X0, low+16(FP)
	VMOVSD X1, high+24(FP)
	VZEROUPPER
	RET

// func addAVX2(dst, values *int32, n int, addend int32)
TEXT ·addAVX2(SB), NOSPLIT, $0-28
	MOVQ         dst+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVL         addend+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	XORL         BX, BX

block:
	VPADDD  (SI)(BX*4), Y0, Y1
	VMOVDQU Y1, (DI)(BX*4)
	ADDQ    $8, BX
	CMPQ    BX, CX
	JB      block
	VZEROUPPER
	RET
