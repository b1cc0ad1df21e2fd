#include "textflag.h"
#include "go_asm.h"

// For the high four bits of a byte, their bit in an entry of a ByteSet.
DATA highBits<>+0(SB)/8, $0x8040201008040201
DATA highBits<>+8(SB)/8, $0
DATA highBits<>+16(SB)/1, $0x0F
GLOBL highBits<>(SB), RODATA|NOPTR, $17

#define LOAD_SET(set) \
	VBROADCASTI128 set, Y8                 \
	VBROADCASTI128 highBits<>(SB), Y9      \
	VPBROADCASTB   highBits<>+16(SB), Y10  \
	VPXOR          Y11, Y11, Y11

// FIND sets a bit of AX for each byte of Y0 that is in the set. A shuffle gives zero for
// an index with its top bit set, so bytes beyond ASCII are never found.
#define FIND \
	VPSHUFB   Y0, Y8, Y1  \
	VPSRLW    $4, Y0, Y2  \
	VPAND     Y10, Y2, Y2 \
	VPSHUFB   Y2, Y9, Y2  \
	VPAND     Y1, Y2, Y1  \
	VPCMPEQB  Y11, Y1, Y1 \
	VPMOVMSKB Y1, AX      \
	NOTL      AX

// LOAD_TAIL loads the last CX bytes, fewer than 32, from SI into the start of Y0. Reading
// past them is harmless within their page. Near its end, the 32 bytes that end with them
// are read instead, and moved down by way of the 64 bytes of the frame.
#define LOAD_TAIL \
	MOVL    SI, AX               \
	ANDL    $4095, AX            \
	CMPL    AX, $(4096-32)       \
	MOVQ    SI, AX               \
	JBE     withinPage           \
	VMOVDQU -32(SI)(CX*1), Y0    \
	VMOVDQU Y0, (SP)             \
	LEAQ    32(SP), AX           \
	SUBQ    CX, AX               \
withinPage:                      \
	VMOVDQU (AX), Y0

// func inAVX2(set *ByteSet, s *byte, n int) bool
TEXT ·inAVX2(SB), NOSPLIT, $64-25
	MOVQ set+0(FP), AX
	MOVQ s+8(FP), SI
	MOVQ n+16(FP), CX
	LOAD_SET((AX))

block:
	CMPQ    CX, $32
	JB      tail
	VMOVDQU (SI), Y0
	FIND
	TESTL   AX, AX
	JNZ     done
	ADDQ    $32, SI
	SUBQ    $32, CX
	JNZ     block
	JMP     done

tail:
	LOAD_TAIL
	FIND
	BZHIL CX, AX, AX

done:
	SETNE ret+24(FP)
	VZEROUPPER
	RET

// func escapeAVX2(e *Escaper, dst, s *byte, n int) (written int, ascii bool)
//
// Each step copies 32 bytes. For each that must be replaced, it then writes the replacement
// and copies what follows again.
TEXT ·escapeAVX2(SB), NOSPLIT, $64-41
	MOVQ e+0(FP), R8
	MOVQ dst+8(FP), DI
	MOVQ s+16(FP), SI
	MOVQ n+24(FP), CX
	XORL R9, R9       // has a bit set once a byte was beyond ASCII
	LOAD_SET(Escaper_set(R8))

block:
	CMPQ    CX, $32
	JB      tail
	MOVL    $32, BX  // how many bytes the step takes
	VMOVDQU (SI), Y0

loaded:
	PREFETCHT0 2048(DI) // long text goes straight to the output, which is seldom in the cache

	VMOVDQU   Y0, (DI)
	VPMOVMSKB Y0, DX
	BZHIL     BX, DX, DX
	ORL       DX, R9
	FIND
	BZHIL     BX, AX, AX
	JNZ       found

next:
	ADDQ BX, SI
	ADDQ BX, DI
	SUBQ BX, CX
	JNZ  block

	SUBQ  dst+8(FP), DI
	MOVQ  DI, written+32(FP)
	TESTL R9, R9
	SETEQ ascii+40(FP)
	VZEROUPPER
	RET

tail:
	MOVL CX, BX
	LOAD_TAIL
	JMP  loaded

found: // near the end of s, the frame stands in for it
	MOVQ    SI, R10
	CMPQ    CX, $64
	JAE     replace
	MOVQ    SP, R10
	VMOVDQU Y0, (SP)

replace:
	TZCNTL  AX, R11
	MOVBLZX (R10)(R11*1), DX
	MOVQ    Escaper_replacements(R8)(DX*replacement__size), DX
	VMOVDQU 1(R10)(R11*1), Y0
	MOVQ    DX, (DI)(R11*1)
	SHRQ    $(8*replacement_length), DX
	LEAQ    -1(DI)(DX*1), DI
	VMOVDQU Y0, 1(DI)(R11*1)
	BLSRL   AX, AX
	JNZ     replace
	JMP     next

// func copyPlainAVX2(p *Plain, dst *byte, length, limit int, spans *Span, values *string, from, to int) (newLength, next int)
TEXT ·copyPlainAVX2(SB), NOSPLIT, $64-80
	MOVQ p+0(FP), R8
	MOVQ dst+8(FP), R9
	MOVQ length+16(FP), R10 // where the cell starts
	MOVQ spans+32(FP), R11
	MOVQ from+48(FP), BX
	MOVQ BX, R12
	SHLQ $4, R12
	ADDQ values+40(FP), R12
	LOAD_SET(Plain_special(R8))

	VMOVDQA Y8, Y12
	MOVQ    to+56(FP), R15
	SHLQ    $4, R15
	ADDQ    values+40(FP), R15 // their end

value: // strings of a large dictionary lie anywhere, so a later one is fetched meanwhile
	LEAQ       (6*16)(R12), AX
	CMPQ       AX, R15
	CMOVQCC    R12, AX
	MOVQ       (AX), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)

	XORL    R14, R14 // 1 once the value has turned out to need quotes
	MOVQ    (R12), SI
	MOVQ    8(R12), CX
	CMPQ    CX, $const_longestPlain
	JA      done
	CMPQ    R10, limit+24(FP)
	JGT     done
	MOVW    $0x2222, (R9)(R10*1) // two quotes
	MOVQ    Plain_emptyQuotes(R8), DI
	ADDQ    R10, DI
	TESTQ   CX, CX
	JZ      suffix
	MOVQ    Plain_quote(R8), DI

start:
	ADDQ R10, DI

block:
	CMPQ    CX, $32
	JB      tail
	MOVL    $32, R13 // how many bytes the step takes
	VMOVDQU (SI), Y0
	JMP     loaded

tail:
	MOVL CX, R13
	LOAD_TAIL

loaded:
	VMOVDQU   Y0, (R9)(DI*1)
	FIND
	BZHIL     R13, AX, AX
	JNZ       special
	ADDQ      R13, SI
	ADDQ      R13, DI
	SUBQ      R13, CX
	JNZ       block

	MOVB    $0x22, (R9)(DI*1) // a closing quote, which stays only if it is needed
	ADDQ    R14, DI
	VMOVDQA Y12, Y8

suffix:
	MOVQ Plain_ending(R8), SI
	MOVQ (Plain_ending+8)(R8), CX
	LEAQ (R9)(DI*1), DX
	XORL AX, AX

stride:
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU Y0, (DX)(AX*1)
	ADDQ    $const_Stride, AX
	CMPQ    AX, CX
	JB      stride

	ADDQ CX, DI
	MOVL R10, Span_Start(R11)(BX*8)
	MOVL DI, AX
	SUBL R10, AX
	MOVL AX, Span_Length(R11)(BX*8)
	MOVQ DI, R10
	ADDQ $16, R12
	INCQ BX
	CMPQ BX, to+56(FP)
	JB   value

done:
	MOVQ R10, newLength+64(FP)
	MOVQ BX, next+72(FP)
	VZEROUPPER
	RET

special: // it starts again after a quote, and then looks only for the bytes that quotes do not cover
	CMPQ           R14, Plain_mayQuote(R8)
	JEQ            done
	VBROADCASTI128 Plain_escaped(R8), Y8
	MOVB           $0x22, (R9)(R10*1)
	MOVL           $1, R14
	MOVL           $1, DI
	MOVQ           (R12), SI
	MOVQ           8(R12), CX
	JMP            start
