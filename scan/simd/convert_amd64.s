#include "textflag.h"

// EACH_BLOCK repeats the conversion of the eight values from number BX on.
#define EACH_BLOCK(convert) \
	MOVQ dst+0(FP), DI \
	MOVQ src+8(FP), SI \
	MOVQ n+16(FP), CX  \
	XORL BX, BX        \
block:                     \
	convert            \
	ADDQ $8, BX        \
	CMPQ BX, CX        \
	JB   block         \
	VZEROUPPER

#define STORE_WIDE \
	VMOVDQU Y0, (DI)(BX*8) \
	VMOVDQU Y1, 32(DI)(BX*8)

#define WIDEN(instruction) \
	instruction (SI)(BX*4), Y0   \
	instruction 16(SI)(BX*4), Y1 \
	STORE_WIDE

// func widenIntsAVX2(dst *int64, src *int32, n int)
TEXT ·widenIntsAVX2(SB), NOSPLIT, $0-24
	EACH_BLOCK(WIDEN(VPMOVSXDQ))
	RET

// func widenFloatsAVX2(dst *float64, src *float32, n int)
TEXT ·widenFloatsAVX2(SB), NOSPLIT, $0-24
	EACH_BLOCK(WIDEN(VCVTPS2PD))
	RET

#define NARROW_INTS \
	VMOVDQU (SI)(BX*8), Y0              \
	VSHUFPS $0x88, 32(SI)(BX*8), Y0, Y0 \
	VPERMQ  $0xD8, Y0, Y0               \
	VMOVDQU Y0, (DI)(BX*4)

// func narrowIntsAVX2(dst *int32, src *int64, n int)
TEXT ·narrowIntsAVX2(SB), NOSPLIT, $0-24
	EACH_BLOCK(NARROW_INTS)
	RET

#define FLOAT32_BITS \
	VCVTPD2PSY (SI)(BX*8), X0   \
	VCVTPD2PSY 32(SI)(BX*8), X1 \
	VPMOVZXDQ  X0, Y0           \
	VPMOVZXDQ  X1, Y1           \
	STORE_WIDE

// func float32BitsAVX2(dst *int64, src *float64, n int)
TEXT ·float32BitsAVX2(SB), NOSPLIT, $0-24
	EACH_BLOCK(FLOAT32_BITS)
	RET
