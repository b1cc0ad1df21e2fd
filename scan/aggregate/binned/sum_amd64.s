#include "textflag.h"
#include "go_asm.h"

#define TERM_BYTES (2*const_binCount*8)

#define CONSTANT(name, value) \
	DATA name<>+0(SB)/8, $(value)  \
	DATA name<>+8(SB)/8, $(value)  \
	DATA name<>+16(SB)/8, $(value) \
	DATA name<>+24(SB)/8, $(value) \
	GLOBL name<>(SB), RODATA|NOPTR, $32

CONSTANT(one, 1)
CONSTANT(sixtyThree, 63)
CONSTANT(binBits, const_binBits)
CONSTANT(binMask, ((1<<const_binBits)-1)<<const_tagBits)
CONSTANT(fortieth, 52429) // times 2^21
CONSTANT(floatLead, const_floatLead)
CONSTANT(productLead, const_productLead)
CONSTANT(topFiniteExponent, const_topExponent-2) // as split gives it
CONSTANT(fullMark, 1<<62)
CONSTANT(binFactor, (1023+const_binBits)<<const_fractionBits) // as a float

#define CHUNK DI
#define PIECES DX
#define ROW CX

#define SIGNS Y10
#define NOT_FINITE Y11
#define DOWN Y12
#define UP Y13
#define ZERO Y14

// SPLIT is split, for four floats. It leaves their digits at the top of each word.
#define SPLIT(raw, digits, exponents) \
	VPADDQ   raw, raw, digits                           \
	VPSRLQ   $(const_fractionBits+1), digits, exponents \
	VPSUBUSW one<>(SB), exponents, exponents            \
	VPSLLQ   $(const_fractionBits+1), exponents, Y9     \
	VPSUBQ   Y9, digits, digits                         \
	VPSLLQ   $(62-const_fractionBits), digits, digits

// PLACE takes the exponents of the terms' leading bits, and stores their top bins. The digits of a
// top bin are then those left by a shift DOWN, and the others those left by a shift UP.
#define PLACE(exponents) \
	VPMULHUW fortieth<>(SB), exponents, Y9   \
	VPSRLQ   $5, Y9, Y9                      \
	VPOR     NOT_FINITE, Y9, UP              \
	VMOVDQU  UP, chunk_tops(CHUNK)(ROW*8)    \
	VPMULLW  binBits<>(SB), Y9, Y9           \
	VPSUBQ   Y9, exponents, exponents        \
	VPXOR    sixtyThree<>(SB), exponents, DOWN \
	VPADDQ   one<>(SB), exponents, UP

// PIECE keeps a bin's worth of digits that end above the tag, and gives them their sign.
#define PIECE(digits) \
	VPAND  binMask<>(SB), digits, digits \
	VPXOR  SIGNS, digits, digits         \
	VPSUBQ SIGNS, digits, digits

// STORE_PAIR writes two neighbouring bins of each of the four terms.
#define STORE_PAIR(lower, upper, offset) \
	VPUNPCKLQDQ  upper, lower, Y8                     \
	VPUNPCKHQDQ  upper, lower, Y9                     \
	VMOVDQU      X8, offset(PIECES)                   \
	VMOVDQU      X9, (offset+TERM_BYTES)(PIECES)      \
	VEXTRACTI128 $1, Y8, (offset+2*TERM_BYTES)(PIECES) \
	VEXTRACTI128 $1, Y9, (offset+3*TERM_BYTES)(PIECES)

// STORE_TERMS writes the bins in Y1 to Y3 above the lowest, which is ready, and moves on to the next rows.
#define STORE_TERMS(lowest) \
	PIECE(Y1)                              \
	PIECE(Y2)                              \
	PIECE(Y3)                              \
	STORE_PAIR(lowest, Y1, 0)              \
	STORE_PAIR(Y2, Y3, 16)                 \
	ADDQ $(const_lanes*TERM_BYTES), PIECES \
	ADDQ $const_lanes, ROW

// How far the top bits of a word are from their place in a bin.
#define SPARE (64-const_binBits-const_tagBits)

// func cutFloats(c *chunk, xs []float64)
TEXT ·cutFloats(SB), NOSPLIT, $0-32
	MOVQ  c+0(FP), CHUNK
	MOVQ  xs_base+8(FP), SI
	LEAQ  chunk_pieces(CHUNK), PIECES
	XORL  ROW, ROW
	VPXOR ZERO, ZERO, ZERO

terms:
	VMOVDQU  (SI)(ROW*8), Y0
	VPCMPGTQ Y0, ZERO, SIGNS
	SPLIT(Y0, Y0, Y1)
	VPCMPGTD topFiniteExponent<>(SB), Y1, NOT_FINITE
	VPADDQ   floatLead<>(SB), Y1, Y1
	PLACE(Y1)
	VPSRLVQ  DOWN, Y0, Y3
	VPSLLQ   $const_tagBits, Y3, Y3
	VPSLLVQ  UP, Y0, Y0
	VPSRLQ   $SPARE, Y0, Y2
	VPSLLQ   $(const_binBits-SPARE), Y0, Y1
	STORE_TERMS(ZERO)
	CMPQ     ROW, xs_len+16(FP)
	JB       terms
	VZEROUPPER
	RET

// func cutProducts(c *chunk, xs, ys []float64)
TEXT ·cutProducts(SB), NOSPLIT, $0-56
	MOVQ  c+0(FP), CHUNK
	MOVQ  xs_base+8(FP), SI
	MOVQ  ys_base+32(FP), BX
	LEAQ  chunk_pieces(CHUNK), PIECES
	XORL  ROW, ROW
	VPXOR ZERO, ZERO, ZERO

terms:
	VMOVDQU  (SI)(ROW*8), Y0
	VMOVDQU  (BX)(ROW*8), Y1
	VPXOR    Y0, Y1, SIGNS
	VPCMPGTQ SIGNS, ZERO, SIGNS
	SPLIT(Y0, Y0, Y6)
	SPLIT(Y1, Y1, Y7)
	VPMAXUD  Y6, Y7, NOT_FINITE
	VPCMPGTD topFiniteExponent<>(SB), NOT_FINITE, NOT_FINITE
	VPADDQ   Y7, Y6, Y6

	// Multiply by halves, into Y4 above Y5.
	VPSRLQ   $32, Y0, Y2
	VPSRLQ   $32, Y1, Y3
	VPMULUDQ Y0, Y1, Y5
	VPMULUDQ Y2, Y3, Y4
	VPMULUDQ Y0, Y3, Y3
	VPMULUDQ Y1, Y2, Y2
	VPSRLQ   $32, Y5, Y0
	VPADDQ   Y0, Y2, Y2
	VPBLENDD $0xAA, ZERO, Y2, Y0
	VPADDQ   Y0, Y3, Y3
	VPSRLQ   $32, Y2, Y2
	VPADDQ   Y2, Y4, Y4
	VPSRLQ   $32, Y3, Y0
	VPADDQ   Y0, Y4, Y4
	VPSLLQ   $32, Y3, Y3
	VPBLENDD $0xAA, Y3, Y5, Y5

	VPOR     Y4, Y5, Y0
	VPCMPEQQ ZERO, Y0, Y0
	VPANDN   Y6, Y0, Y6  // zero is not a large term, however large its other factor
	VPADDQ   productLead<>(SB), Y6, Y6
	PLACE(Y6)
	VPSRLVQ  DOWN, Y4, Y3
	VPSLLQ   $const_tagBits, Y3, Y3
	VPSLLVQ  UP, Y4, Y4
	VPSRLVQ  DOWN, Y5, Y0
	VPOR     Y0, Y4, Y4
	VPSLLVQ  UP, Y5, Y5
	VPSRLQ   $SPARE, Y4, Y2
	VPSLLQ   $(const_binBits-SPARE), Y4, Y1
	VPSRLQ   $(64-const_binBits+SPARE), Y5, Y0
	VPOR     Y0, Y1, Y1
	VMOVDQA  Y5, Y0      // the lowest bin is in its place
	PIECE(Y0)
	STORE_TERMS(Y0)
	CMPQ     ROW, xs_len+16(FP)
	JB       terms
	VZEROUPPER
	RET

#define SUMS R8
#define STRIDE R9
#define GROUPS R10
#define END R11
#define BINS R12
#define SUM SI

// From its nth word on, lowering has the order that moves a sum's bins n places down. 64 bytes
// further is the mask that then clears their tags, and the places that they have left.
DATA lowering<>+0(SB)/8, $0x100000000
DATA lowering<>+8(SB)/8, $0x300000002
DATA lowering<>+16(SB)/8, $0x500000004
DATA lowering<>+24(SB)/8, $0x700000006
DATA lowering<>+64(SB)/8, $~const_tagMask
DATA lowering<>+72(SB)/8, $~const_tagMask
DATA lowering<>+80(SB)/8, $~const_tagMask
DATA lowering<>+88(SB)/8, $~const_tagMask
GLOBL lowering<>(SB), RODATA|NOPTR, $128

DATA secondTag<>+8(SB)/8, $const_tagMask
GLOBL secondTag<>(SB), RODATA|NOPTR, $32

// func addTerms(sums *int64, stride int, groups []int32, c *chunk, from int) (stop int, filled bool)
TEXT ·addTerms(SB), NOSPLIT, $0-65
	MOVQ    sums+0(FP), SUMS
	MOVQ    stride+8(FP), STRIDE
	MOVQ    groups_base+16(FP), GROUPS
	MOVQ    groups_len+24(FP), END
	MOVQ    c+40(FP), CHUNK
	MOVQ    from+48(FP), ROW
	IMUL3Q  $TERM_BYTES, ROW, PIECES
	LEAQ    chunk_pieces(CHUNK)(PIECES*1), PIECES
	MOVL    $const_binCount, BINS
	VMOVDQU fullMark<>(SB), Y1
	VPXOR   Y2, Y2, Y2

	PCALIGN $32
term:
	MOVL    (GROUPS)(ROW*4), SUM
	IMULQ   STRIDE, SUM
	ADDQ    SUMS, SUM
	MOVBLZX (SUM), AX
	SUBL    chunk_tops(CHUNK)(ROW*8), AX
	JB      raise
	CMPL    AX, BINS
	CMOVLCC BINS, AX
	VMOVDQU (PIECES)(AX*8), Y0
	VPADDQ  (SUM), Y0, Y0

added:
	VMOVDQU Y0, (SUM)
	VPADDQ  Y1, Y0, Y0
	VPOR    Y0, Y2, Y2
	ADDQ    $TERM_BYTES, PIECES
	INCQ    ROW
	CMPQ    ROW, END
	JB      term

done:
	MOVQ    ROW, stop+56(FP)
	VTESTPD Y2, Y2
	SETNE   filled+64(FP)
	VZEROUPPER
	RET

raise: // this follows Sum.raise
	MOVL    chunk_tops(CHUNK)(ROW*8), BX
	CMPL    BX, $const_tagMask
	JA      done
	NEGL    AX
	CMPL    AX, BINS
	CMOVLCC BINS, AX
	LEAQ    lowering<>(SB), R13
	VMOVDQU (SUM), Y3
	VMOVDQU (R13)(AX*8), Y4
	VPERMD  Y3, Y4, Y4
	VPAND   64(R13)(AX*8), Y4, Y4
	VPAND   secondTag<>(SB), Y3, Y3
	VMOVD   BX, X0
	VPOR    Y3, Y0, Y0
	VPOR    Y4, Y0, Y0
	VPADDQ  (PIECES), Y0, Y0
	JMP     added

// TAKE_WHOLE adds the whole parts of Y0 to a bin, and leaves their fractions scaled for the next.
#define TAKE_WHOLE(bin) \
	VROUNDPD $3, Y0, Y1   \
	VADDPD   Y1, bin, bin \
	VSUBPD   Y1, Y0, Y0   \
	VMULPD   Y3, Y0, Y0

// func addPieces(bins *[binCount][lanes]float64, xs []float64, scale float64)
TEXT ·addPieces(SB), NOSPLIT, $0-40
	MOVQ         xs_base+8(FP), SI
	MOVQ         xs_len+16(FP), CX
	VBROADCASTSD scale+32(FP), Y2
	VMOVDQU      binFactor<>(SB), Y3
	VPXOR        Y4, Y4, Y4
	VPXOR        Y5, Y5, Y5
	VPXOR        Y6, Y6, Y6
	VPXOR        Y7, Y7, Y7
	XORL         BX, BX

terms:
	VMULPD   (SI)(BX*8), Y2, Y0
	TAKE_WHOLE(Y7)
	TAKE_WHOLE(Y6)
	TAKE_WHOLE(Y5)
	VROUNDPD $3, Y0, Y1
	VADDPD   Y1, Y4, Y4
	ADDQ     $const_lanes, BX
	CMPQ     BX, CX
	JB       terms

	MOVQ    bins+0(FP), DI
	VMOVUPD Y4, (DI)
	VMOVUPD Y5, 32(DI)
	VMOVUPD Y6, 64(DI)
	VMOVUPD Y7, 96(DI)
	VZEROUPPER
	RET
