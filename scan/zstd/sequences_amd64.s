#include "textflag.h"
#include "go_asm.h"

#define S R8
#define LITERALS_STATE R9
#define OFFSET_STATE R10
#define MATCH_STATE R11
#define BIT R12
#define OFFSET R13
#define LITERALS R14
#define MATCH R15
#define LITERAL SI
#define OUT DI

#define FIELD(field, position) (sequences_states+field)(S)(position*8)
#define RECENT(i) (sequences_recent+8*i)(S)

// WINDOW loads the 56 or more bits that come before a position. The low six bits of shift say
// how many they are.
#define WINDOW(position, window, shift) \
	MOVQ position, window    \
	SHRQ $3, window          \
	MOVQ -7(window), window  \
	MOVQ position, shift     \
	ORL  $56, shift

// NUMBER takes a state's extra bits from the low end of AX.
#define NUMBER(position, number) \
	MOVBLZX FIELD(state_extraBits, position), CX \
	BZHIL   CX, AX, number                       \
	SHRXQ   CX, AX, AX                           \
	ADDL    FIELD(state_base, position), number

// ADVANCE moves to the next state by the low bits of DX.
#define ADVANCE(position) \
	MOVBLZX FIELD(state_stateBits, position), CX  \
	MOVWLZX FIELD(state_next, position), position \
	BZHIL   CX, DX, AX                            \
	SHRXQ   CX, DX, DX                            \
	ADDL    AX, position

// func runAVX2(s *sequences, count int) bool
//
// The three states say how many bits a sequence has before any is read. So one load brings
// them all, and they are taken from the low end, which is the reverse of the format's order.
TEXT ·runAVX2(SB), NOSPLIT, $0-17
	MOVQ s+0(FP), S
	MOVQ (sequences_current+8*const_literalLength)(S), LITERALS_STATE
	MOVQ (sequences_current+8*const_offset)(S), OFFSET_STATE
	MOVQ (sequences_current+8*const_matchLength)(S), MATCH_STATE
	MOVQ sequences_bit(S), BIT
	MOVQ RECENT(0), OFFSET
	MOVQ sequences_literal(S), LITERAL
	MOVQ sequences_out(S), OUT
	PCALIGN $64

sequence:
	CMPQ    BIT, sequences_firstBit(S)
	JB      fail
	MOVL    FIELD(0, OFFSET_STATE), AX
	ADDL    FIELD(0, MATCH_STATE), AX
	ADDL    FIELD(0, LITERALS_STATE), AX // the low byte counts the extra bits
	RORXL   $8, AX, BX                   // and this one's the state bits
	WINDOW(BIT, DX, CX)
	SUBL    AX, CX
	ADDL    BX, AX
	MOVBLZX AX, LITERALS
	SUBQ    LITERALS, BIT
	SHRXQ   CX, DX, AX
	CMPL    LITERALS, $56
	JA      secondWindow

stateBits:
	SUBL  BX, CX
	SHRXQ CX, DX, DX
	NUMBER(LITERALS_STATE, LITERALS)
	NUMBER(MATCH_STATE, MATCH)
	NUMBER(OFFSET_STATE, BX)
	ADVANCE(OFFSET_STATE)
	ADVANCE(MATCH_STATE)
	ADVANCE(LITERALS_STATE)

	SUBQ $3, BX
	JBE  recentOffset

pushOffset:
	MOVQ RECENT(1), AX
	MOVQ AX, RECENT(2)

swapOffsets:
	MOVQ OFFSET, RECENT(1)
	MOVQ BX, OFFSET

copy: // whole registers, and what comes next overwrites the excess
	LEAQ    (LITERAL)(LITERALS*1), AX // where the literals end
	LEAQ    (OUT)(LITERALS*1), BX     // where the match goes
	LEAQ    (BX)(MATCH*1), DX         // and ends
	CMPQ    AX, sequences_literalsEnd(S)
	JA      fail
	CMPQ    DX, sequences_end(S)
	JA      fail
	VMOVDQU (LITERAL), X0
	VMOVDQU X0, (OUT)
	CMPL    LITERALS, $16
	JA      moreLiterals

match:
	MOVQ    AX, LITERAL
	MOVQ    BX, CX
	SUBQ    OFFSET, CX
	CMPQ    CX, sequences_start(S)
	JLT     fail
	CMPL    MATCH, OFFSET
	JA      overlap
	CMPL    MATCH, $16
	JA      longMatch
	VMOVDQU (CX), X0
	VMOVDQU X0, (BX)

next:
	MOVQ DX, OUT
	DECQ count+8(FP)
	JNZ  sequence

	MOVQ LITERALS_STATE, (sequences_current+8*const_literalLength)(S)
	MOVQ OFFSET_STATE, (sequences_current+8*const_offset)(S)
	MOVQ MATCH_STATE, (sequences_current+8*const_matchLength)(S)
	MOVQ BIT, sequences_bit(S)
	MOVQ OFFSET, RECENT(0)
	MOVQ LITERAL, sequences_literal(S)
	MOVQ OUT, sequences_out(S)
	MOVB $1, ret+16(FP)
	VZEROUPPER
	RET

fail:
	MOVB $0, ret+16(FP)
	VZEROUPPER
	RET

secondWindow: // the first held only the extra bits, if even those
	MOVBLZX BX, BX
	SUBL    BX, LITERALS
	CMPL    LITERALS, $56
	JA      fail
	LEAQ    (BIT)(BX*1), MATCH
	CMPQ    MATCH, sequences_firstBit(S)
	JB      fail
	WINDOW(MATCH, DX, CX)
	JMP     stateBits

recentOffset: // BX is -2, -1 or 0 for the three, and one more with no literals
	CMPL LITERALS, $1
	ADCQ $2, BX
	JZ   copy
	CMPL BX, $2
	JA   latestLessOne
	MOVQ RECENT(0)(BX*8), BX
	JB   swapOffsets
	JMP  pushOffset

latestLessOne:
	MOVQ OFFSET, BX
	DECQ BX
	JNZ  pushOffset
	JMP  fail

moreLiterals:
	VMOVDQU 16(LITERAL), Y0
	VMOVDQU Y0, 16(OUT)
	ADDQ    $32, LITERAL
	ADDQ    $32, OUT
	SUBL    $32, LITERALS
	CMPL    LITERALS, $16
	JGT     moreLiterals
	JMP     match

overlap: // a copy is good only for the distance that it spans, which it then doubles
	MOVQ    BX, AX
	SUBQ    CX, AX
	CMPQ    AX, $32
	JAE     longMatch
	VMOVDQU (CX), Y0
	VMOVDQU Y0, (BX)
	ADDQ    AX, BX
	CMPQ    BX, DX
	JB      overlap
	JMP     next

longMatch:
	VMOVDQU (CX), Y0
	VMOVDQU Y0, (BX)
	ADDQ    $32, BX
	ADDQ    $32, CX
	CMPQ    BX, DX
	JB      longMatch
	JMP     next
