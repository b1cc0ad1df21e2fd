#include "textflag.h"

// func pickBitsAVX2(dst *int32, bitmap []byte, positions *int32, n int) (done int)
//
// Each block loads the 32 bytes from its first bit on. Each lane then takes one word of those, and shifts it.
TEXT ·pickBitsAVX2(SB), NOSPLIT, $0-56
	MOVQ     dst+0(FP), DI
	MOVQ     bitmap_base+8(FP), R8
	MOVQ     bitmap_len+16(FP), R9
	SUBQ     $32, R9               // the last byte that a load may start at
	MOVQ     positions+32(FP), SI
	MOVQ     n+40(FP), CX
	XORL     BX, BX
	VPCMPEQD Y5, Y5, Y5
	VPSRLD   $31, Y5, Y6           // 1
	VPSRLD   $27, Y5, Y7           // 31
	VPSLLD   $3, Y5, Y5            // -8

block:
	MOVL         (SI)(BX*4), AX
	MOVL         28(SI)(BX*4), DX
	SHRL         $3, AX
	SHRL         $3, DX
	SUBL         AX, DX
	CMPL         DX, $32
	JAE          done
	CMPQ         AX, R9
	JGT          done
	VPBROADCASTD (SI)(BX*4), Y1
	VMOVDQU      (SI)(BX*4), Y0
	VPAND        Y5, Y1, Y1
	VPSUBD       Y1, Y0, Y0
	VPSRLD       $5, Y0, Y1
	VPERMD       (R8)(AX*1), Y1, Y1
	VPAND        Y7, Y0, Y0
	VPSRLVD      Y0, Y1, Y1
	VPAND        Y6, Y1, Y1
	VMOVDQU      Y1, (DI)(BX*4)
	ADDQ         $8, BX
	CMPQ         BX, CX
	JB           block

done:
	MOVQ BX, done+48(FP)
	VZEROUPPER
	RET

// func pickBitsOfWordAVX2(dst *byte, word uint32, positions *int32, n int)
TEXT ·pickBitsOfWordAVX2(SB), NOSPLIT, $0-32
	MOVQ         dst+0(FP), DI
	MOVL         word+8(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	MOVQ         positions+16(FP), SI
	MOVQ         n+24(FP), CX
	XORL         BX, BX
	VPCMPEQD     Y2, Y2, Y2
	VPSRLD       $31, Y2, Y2          // 1

block:
	VPSRLVD      (SI)(BX*4), Y1, Y0
	VPAND        Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X3
	VPACKUSDW    X3, X0, X0
	VPACKUSWB    X0, X0, X0
	VMOVQ        X0, (DI)(BX*1)
	ADDQ         $8, BX
	CMPQ         BX, CX
	JB           block
	VZEROUPPER
	RET
