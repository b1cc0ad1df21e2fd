#include "textflag.h"
#include "go_asm.h"

#define ROW BX
#define TEXT_AT SI
#define PLACES CX // how many are left at which the part could start

// func containAVX2(found []int32, values []string, s *search, from int) (next int)
TEXT ·containAVX2(SB), NOSPLIT, $0-72
	MOVQ         found_base+0(FP), DI
	MOVQ         values_base+24(FP), R8
	MOVQ         s+48(FP), R9
	MOVQ         from+56(FP), ROW
	MOVQ         search_probes(R9), R10
	MOVQ         (search_probes+8)(R9), R11
	VPBROADCASTB search_head(R9)(R10*1), Y2
	VPBROADCASTB search_head(R9)(R11*1), Y3
	VMOVDQU      search_head(R9), Y4
	MOVQ         search_headLength(R9), R12
	MOVL         $32, R13

value:
	LEAQ (ROW)(ROW*1), AX
	MOVQ (R8)(AX*8), TEXT_AT
	MOVQ 8(R8)(AX*8), PLACES
	MOVL $0, (DI)(ROW*4)
	LEAL -1(TEXT_AT)(PLACES*1), AX // its last byte
	SUBQ search_length(R9), PLACES
	JLT  next
	INCQ PLACES
	ANDL $4095, AX
	CMPL AX, $(4096-32)
	JAE  done

block:
	VPCMPEQB  (TEXT_AT)(R10*1), Y2, Y0
	VPCMPEQB  (TEXT_AT)(R11*1), Y3, Y1
	VPAND     Y1, Y0, Y0
	VPMOVMSKB Y0, AX
	MOVQ      PLACES, DX
	CMPQ      DX, R13
	CMOVQGT   R13, DX
	BZHIL     DX, AX, AX
	JNZ       candidate

advance:
	ADDQ $32, TEXT_AT
	SUBQ $32, PLACES
	JGT  block

next:
	INCQ ROW
	CMPQ ROW, values_len+32(FP)
	JB   value

done:
	MOVQ ROW, next+64(FP)
	VZEROUPPER
	RET

candidate:
	TZCNTL    AX, DX
	VPCMPEQB  (TEXT_AT)(DX*1), Y4, Y0
	VPMOVMSKB Y0, DX
	NOTL      DX
	BZHIL     R12, DX, DX
	JZ        hasHead
	BLSRL     AX, AX
	JNZ       candidate
	JMP       advance

hasHead:
	CMPQ R12, search_length(R9)
	JNE  done
	MOVL $1, (DI)(ROW*4)
	JMP  next
