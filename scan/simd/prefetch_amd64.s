#include "textflag.h"

// Both loops prefetch each address, and load it so many steps later. Without the loads to hold
// them back, the processor would drop many of the prefetches.
#define AHEAD 128

// func prefetchRows(table []byte, rowBytes int, rows []int32)
TEXT ·prefetchRows(SB), NOSPLIT, $0-56
	MOVQ table_base+0(FP), DI
	MOVQ table_len+8(FP), R8
	MOVQ rowBytes+24(FP), DX
	MOVQ rows_base+32(FP), SI
	MOVQ rows_len+40(FP), CX
	XORL BX, BX

next:
	CMPQ       BX, CX
	JAE        done
	MOVL       (SI)(BX*4), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	INCQ       BX
	CMPQ       BX, $AHEAD
	JB         next
	MOVL       (-4*AHEAD)(SI)(BX*4), AX
	IMULQ      DX, AX
	CMPQ       AX, R8
	JAE        next
	MOVBLZX    (DI)(AX*1), AX
	JMP        next

done:
	RET

// func prefetchStrings(values []string)
TEXT ·prefetchStrings(SB), NOSPLIT, $0-24
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
	XORL BX, BX

next:
	CMPQ       BX, CX
	JAE        done
	MOVQ       (SI), AX
	MOVQ       8(SI), DX
	TESTQ      DX, DX
	CMOVQEQ    SI, AX            // an empty string may point nowhere, which is slow to find out
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(DX*1)
	ADDQ       $16, SI
	INCQ       BX
	CMPQ       BX, $(AHEAD/2)
	JB         next
	MOVQ       (-8*AHEAD)(SI), AX
	CMPQ       (-8*AHEAD+8)(SI), $0
	CMOVQEQ    values_base+0(FP), AX
	MOVBLZX    (AX), AX
	JMP        next

done:
	RET
