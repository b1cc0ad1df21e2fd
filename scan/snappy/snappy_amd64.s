#include "textflag.h"
#include "go_asm.h"

// func decodeShort(b *block, until int, tags *tagTable)
TEXT ·decodeShort(SB), NOSPLIT, $0-24
	MOVQ    b+0(FP), R11
	MOVQ    tags+16(FP), R15
	MOVQ    block_dst(R11), R8
	MOVQ    block_written(R11), DI
	MOVQ    until+8(FP), R9
	ADDQ    R8, DI
	ADDQ    R8, R9
	MOVQ    block_src(R11), SI
	MOVQ    block_src+8(R11), R10
	LEAQ    -const_margin(SI)(R10*1), R10
	ADDQ    block_read(R11), SI
	MOVBLZX (SI), AX
	PCALIGN $64

element:
	// AX is the tag at SI. The chain from one tag to the next sets the pace, so it comes
	// first: R12 is the element's size less one.
	MOVL    AX, R12
	MOVL    AX, BX
	SHRL    $2, BX
	INCL    BX
	ANDL    $3, R12
	CMOVLEQ BX, R12
	MOVBLZX 1(SI)(R12*1), R13

	// CX is the length, DX the offset, and BX where the bytes come from. Literals and
	// copies take no different branches.
	MOVL    tagTable_length(R15)(AX*4), CX
	MOVL    1(SI), DX
	ANDL    tagTable_mask(R15)(AX*4), DX
	ADDL    tagTable_high(R15)(AX*4), DX
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPQ    BX, R8
	JB      done
	LEAQ    1(SI), R14
	TESTB   $3, AX
	CMOVQEQ R14, BX
	CMPL    DX, tagTable_oneMove(R15)(AX*4)
	JB      unusual
	VMOVDQU (BX), X0
	VMOVDQU X0, (DI)

copied:
	ADDQ CX, DI
	LEAQ 1(SI)(R12*1), SI
	MOVL R13, AX
	CMPQ SI, R10
	JAE  done
	CMPQ DI, R9
	JB   element

done:
	SUBQ R8, DI
	SUBQ block_src(R11), SI
	MOVQ DI, block_written(R11)
	MOVQ SI, block_read(R11)
	VZEROUPPER
	RET

unusual:
	// It is longer, or overlaps its own output. Each round writes all that lies between
	// the source and itself, and so doubles it.
	TESTL DX, DX
	JZ    done
	XORL  R14, R14

double:
	VMOVDQU (BX), Y0
	VMOVDQU 32(BX), Y1
	VMOVDQU Y0, (DI)(R14*1)
	VMOVDQU Y1, 32(DI)(R14*1)
	ADDL    DX, R14
	ADDL    DX, DX
	CMPL    R14, CX
	JB      double
	JMP     copied

#define EACH_SCOUT(DO) DO(0, BX); DO(1, DX); DO(2, R8); DO(3, R9); DO(4, R10); DO(5, R11); DO(6, R12); DO(7, R13)
#define LOAD(n, place) MOVQ (8*n)(DI), place
#define STORE(n, place) MOVQ place, (8*n)(DI)
#define STEP(n, place) \
	MOVL    place, AX;      \
	MOVBLZX (SI)(AX*1), AX; \
	ADDQ    tagTable_stride(R15)(AX*8), place

// func stride(at *[scouts]place, src *byte, tags *tagTable)
TEXT ·stride(SB), NOSPLIT, $0-24
	MOVQ at+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ tags+16(FP), R15
	MOVQ $const_pace, CX
	EACH_SCOUT(LOAD)

step:
	EACH_SCOUT(STEP)
	DECQ CX
	JNZ  step
	EACH_SCOUT(STORE)
	RET
