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
// Each step copies 32 bytes, and keeps those before the first that must be replaced.
TEXT ·escapeAVX2(SB), NOSPLIT, $64-41
	MOVQ e+0(FP), R8
	MOVQ dst+8(FP), DI
	MOVQ s+16(FP), SI
	MOVQ n+24(FP), CX
	XORL R9, R9       // has a bit set once a byte was beyond ASCII
	LOAD_SET(Escaper_set(R8))

block:
	CMPQ      CX, $32
	JB        tail
	VMOVDQU   (SI), Y0
	VMOVDQU   Y0, (DI)
	VPMOVMSKB Y0, DX
	ORL       DX, R9
	FIND
	TESTL     AX, AX
	JNZ       replace
	ADDQ      $32, SI
	ADDQ      $32, DI
	SUBQ      $32, CX
	JNZ       block
	JMP       done

replace:
	TZCNTL  AX, AX
	MOVBLZX (SI)(AX*1), DX
	MOVQ    Escaper_replacements(R8)(DX*replacement__size), DX
	ADDQ    AX, DI
	MOVQ    DX, (DI)
	SHRQ    $(8*replacement_length), DX
	ADDQ    DX, DI
	INCQ    AX
	ADDQ    AX, SI
	SUBQ    AX, CX
	JNZ     block
	JMP     done

tail:
	LOAD_TAIL
	VMOVDQU   Y0, (DI)
	VPMOVMSKB Y0, DX
	BZHIL     CX, DX, DX
	ORL       DX, R9
	FIND
	BZHIL     CX, AX, AX
	JNZ       replace
	ADDQ      CX, DI

done:
	SUBQ  dst+8(FP), DI
	MOVQ  DI, written+32(FP)
	TESTL R9, R9
	SETEQ ascii+40(FP)
	VZEROUPPER
	RET
