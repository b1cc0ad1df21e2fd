#include "textflag.h"
#include "go_asm.h"

#define H R8
#define SOURCE SI
#define OUT DI
#define SHIFT R9
#define SEVEN R10
#define END R11
#define TABLE R12
#define WINDOW BX

#define POSITION(lane) (huffman_positions+4*lane)(H)

#define LITERAL(lane, n) \
	SHRXQ   SHIFT, WINDOW, AX                     \
	MOVWLZX huffmanTable_entries(TABLE)(AX*2), AX \
	SHLXQ   AX, WINDOW, WINDOW                    \
	MOVB    AH, (lane*const_laneSize+n)(OUT)

// STEP loads a lane's next bits, the first at the top. It sets the lowest, so that the zeros
// below that one then count how many were used. The processor overlaps the steps of the lanes.
#define STEP(lane) \
	MOVL   POSITION(lane), DX           \
	MOVL   DX, AX                       \
	SHRL   $3, AX                       \
	ANDNL  SEVEN, DX, CX                \
	SHLXQ  CX, -7(SOURCE)(AX*1), WINDOW \
	ORQ    $1, WINDOW                   \
	LITERAL(lane, 0)                    \
	LITERAL(lane, 1)                    \
	LITERAL(lane, 2)                    \
	LITERAL(lane, 3)                    \
	LITERAL(lane, 4)                    \
	TZCNTQ WINDOW, WINDOW               \
	SUBL   WINDOW, DX                   \
	MOVL   DX, POSITION(lane)

// func decodeLanes(h *huffman, source *byte, written, most int) int
TEXT ·decodeLanes(SB), NOSPLIT, $0-40
	MOVQ    h+0(FP), H
	MOVQ    source+8(FP), SOURCE
	MOVL    $7, SEVEN
	MOVL    $64, SHIFT
	MOVQ    huffman_table(H), TABLE
	SUBL    huffmanTable_log(TABLE), SHIFT
	LEAQ    huffman_decoded(H), OUT
	MOVQ    most+24(FP), END
	ADDQ    OUT, END
	ADDQ    written+16(FP), OUT
	VMOVDQU huffman_limits(H), Y0

	PCALIGN $64
step:
	STEP(0)
	STEP(1)
	STEP(2)
	STEP(3)
	STEP(4)
	STEP(5)
	STEP(6)
	STEP(7)
	ADDQ     $const_stepLiterals, OUT
	VPCMPGTD huffman_positions(H), Y0, Y1
	VTESTPS  Y1, Y1
	JNE      done
	CMPQ     OUT, END
	JB       step

done:
	LEAQ huffman_decoded(H), AX
	SUBQ AX, OUT
	MOVQ OUT, ret+32(FP)
	VZEROUPPER
	RET
