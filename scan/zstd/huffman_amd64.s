#include "textflag.h"
#include "go_asm.h"

#define H R8
#define SOURCE SI
#define OUT DI
#define SHIFT R9
#define TABLE R12

// The lanes' windows take the other registers.
#define SEVEN seven-8(SP)
#define END end-16(SP)
#define NEXT_CHECK nextCheck-24(SP)

#define POSITION(lane) (huffman_positions+4*lane)(H)

// LOAD gives a lane's next bits, the first at the top. It sets the lowest, so that the zeros
// below that one then count how many were used.
#define LOAD(lane, window, _) \
	MOVL  POSITION(lane), AX           \
	ANDNL SEVEN, AX, CX                \
	SHRL  $3, AX                       \
	SHLXQ CX, -7(SOURCE)(AX*1), window \
	ORQ   $1, window

#define LITERAL(lane, window, n) \
	SHRXQ   SHIFT, window, AX                     \
	MOVWLZX huffmanTable_entries(TABLE)(AX*2), AX \
	SHLXQ   AX, window, window                    \
	MOVB    AH, (lane*const_laneSize+n)(OUT)

#define ADVANCE(lane, window, _) \
	TZCNTQ window, window \
	SUBL   window, POSITION(lane)

// EACH_LANE keeps the lanes side by side, since each literal must wait for the one before.
#define EACH_LANE(do, n) \
	do(0, BX, n)  \
	do(1, DX, n)  \
	do(2, BP, n)  \
	do(3, R10, n) \
	do(4, R11, n) \
	do(5, R13, n) \
	do(6, R14, n) \
	do(7, R15, n)

// func decodeLanes(h *huffman, source *byte, written, most int) int
TEXT ·decodeLanes(SB), NOSPLIT, $24-40
	MOVQ h+0(FP), H
	MOVQ source+8(FP), SOURCE
	MOVL $7, SEVEN
	MOVL $64, SHIFT
	MOVQ huffman_table(H), TABLE
	SUBL huffmanTable_log(TABLE), SHIFT
	LEAQ huffman_decoded(H), OUT
	MOVQ most+24(FP), AX
	ADDQ OUT, AX
	MOVQ AX, END
	ADDQ written+16(FP), OUT

	// Loading the positions at once has to wait for their stores. So it is done only to find how
	// far the steps may go unchecked: one for each 64 bits that the nearest lane has to its limit.
check:
	VMOVDQU      huffman_positions(H), Y0
	VPSUBD       huffman_limits(H), Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMINSD      X1, X0, X0
	VPSHUFD      $0x4E, X0, X1
	VPMINSD      X1, X0, X0
	VPSHUFD      $0xB1, X0, X1
	VPMINSD      X1, X0, X0
	VMOVD        X0, DX
	SARL         $6, DX
	JS           done
	IMULQ        $const_stepLiterals, DX
	LEAQ         1(OUT)(DX*1), DX
	CMPQ         DX, END
	CMOVQHI      END, DX
	MOVQ         DX, NEXT_CHECK
	PCALIGN      $64

step:
	EACH_LANE(LOAD, 0)
	EACH_LANE(LITERAL, 0)
	EACH_LANE(LITERAL, 1)
	EACH_LANE(LITERAL, 2)
	EACH_LANE(LITERAL, 3)
	EACH_LANE(LITERAL, 4)
	EACH_LANE(ADVANCE, 0)
	ADDQ $const_stepLiterals, OUT
	CMPQ OUT, NEXT_CHECK
	JB   step
	CMPQ OUT, END
	JB   check

done:
	LEAQ huffman_decoded(H), AX
	SUBQ AX, OUT
	MOVQ OUT, ret+32(FP)
	VZEROUPPER
	RET
