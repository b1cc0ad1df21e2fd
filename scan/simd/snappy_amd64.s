#include "textflag.h"
#include "go_asm.h"

// func unsnappyAVX2(dst, src *byte, written, read, dstEnd, srcEnd int, tags *[256]snappyTag) (nowWritten, nowRead int)
TEXT ·unsnappyAVX2(SB), NOSPLIT, $0-72
	MOVQ    dst+0(FP), R8
	MOVQ    src+8(FP), SI
	MOVQ    written+16(FP), DI
	MOVQ    dstEnd+32(FP), R9
	MOVQ    srcEnd+40(FP), R10
	MOVQ    tags+48(FP), R11
	ADDQ    R8, DI
	ADDQ    R8, R9
	ADDQ    SI, R10
	ADDQ    read+24(FP), SI
	MOVBLZX (SI), AX

element:
	// AX is the tag at SI. The chain from one tag to the next sets the pace, so it
	// comes first: R12 is the element's size less one.
	MOVL    AX, R12
	MOVL    AX, BX
	SHRL    $2, BX
	INCL    BX
	ANDL    $3, R12
	CMOVLEQ BX, R12
	MOVBLZX 1(SI)(R12*1), R13

	// CX is the length, DX the offset, and BX where the bytes come from.
	LEAL    (AX)(AX*1), R14
	MOVL    snappyTag_length(R11)(R14*8), CX
	MOVL    1(SI), DX
	ANDL    snappyTag_mask(R11)(R14*8), DX
	ADDL    snappyTag_high(R11)(R14*8), DX
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPQ    BX, R8
	JB      done
	LEAQ    1(SI), R14
	TESTB   $3, AX
	CMOVQEQ R14, BX
	CMPL    DX, CX
	JB      overlap
	CMPL    CX, $16
	JA      long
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
	SUBQ src+8(FP), SI
	MOVQ DI, nowWritten+56(FP)
	MOVQ SI, nowRead+64(FP)
	VZEROUPPER
	RET

long:
	VMOVDQU (BX), Y0
	VMOVDQU 32(BX), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	JMP     copied

overlap:
	// Each round writes all that lies between the source and itself, and so doubles it.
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
