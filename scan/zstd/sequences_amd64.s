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

// LENGTH turns the number of a code into a length, with extra bits from the low end of AX.
#define LENGTH(which, number) \
	LEAQ    (sequences_codes+which*const_mostCodes*code__size)(S)(number*8), BX \
	MOVL    code_extraBits(BX), CX \
	BZHIL   CX, AX, number         \
	SHRXQ   CX, AX, AX             \
	ADDL    code_base(BX), number

// ADVANCE moves to the next state by the low bits of a register.
#define ADVANCE(position, bits) \
	ORL     FIELD(state_unused, position), bits     \
	MOVWLZX FIELD(state_lastNext, position), position \
	ANDL    bits, position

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
	MOVL    FIELD(0, OFFSET_STATE), BX
	ADDL    FIELD(0, MATCH_STATE), BX
	ADDL    FIELD(0, LITERALS_STATE), BX // the low byte counts all the bits, and the next the state bits
	WINDOW(BIT, DX, CX)
	SUBL    BX, CX
	SHRXQ   CX, DX, DX                   // the state bits
	MOVBLZX BX, CX
	SUBQ    CX, BIT
	RORXL   $8, BX, BX
	SHRXQ   BX, DX, AX                   // the extra bits
	CMPL    CX, $56
	JA      secondWindow

numbers:
	MOVWLZX FIELD(state_number, LITERALS_STATE), LITERALS
	MOVWLZX FIELD(state_number, MATCH_STATE), MATCH
	TESTB   $(3*const_longLength), BX
	JNZ     longLengths

offset:
	MOVWLZX FIELD(state_number, OFFSET_STATE), CX
	BZHIL   CX, AX, BX
	BTSL    CX, BX

	// From one state to the next is the longest chain in the loop, so no shift waits for another.
	MOVBLZX FIELD(state_stateBits, OFFSET_STATE), CX
	SHRXQ   CX, DX, AX
	ADDB    FIELD(state_stateBits, MATCH_STATE), CX
	SHRXQ   CX, DX, CX
	ADVANCE(OFFSET_STATE, DX)
	ADVANCE(MATCH_STATE, AX)
	ADVANCE(LITERALS_STATE, CX)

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
	MOVQ    BX, CX
	SUBQ    OFFSET, CX                // where it comes from
	CMPQ    CX, sequences_start(S)
	JLT     fail
	VMOVDQU (LITERAL), Y0
	ADDL    LITERALS, MATCH
	CMPL    MATCH, $32
	JA      inOrder
	CMPQ    MATCH, OFFSET
	JA      inOrder

	// The match is loaded first, since a load that overlaps two recent stores has to wait for them.
	VMOVDQU (CX), Y1
	VMOVDQU Y0, (OUT)
	VMOVDQU Y1, (BX)
	MOVQ    AX, LITERAL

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

longLengths:
	LENGTH(const_literalLength, LITERALS)
	LENGTH(const_matchLength, MATCH)
	JMP offset

secondWindow: // the first holds only the extra bits, if even those
	LEAQ  (BIT)(CX*1), MATCH
	MOVL  BX, DX
	ANDL  $(const_longLength-1), DX
	SUBL  DX, CX
	MOVL  CX, LITERALS
	CMPL  CX, $56
	JA    fail
	WINDOW(MATCH, AX, CX)
	SUBL  LITERALS, CX
	SHRXQ CX, AX, AX
	SUBQ  LITERALS, MATCH
	CMPQ  MATCH, sequences_firstBit(S)
	JB    fail
	WINDOW(MATCH, DX, CX)
	SUBL  BX, CX
	SHRXQ CX, DX, DX
	JMP   numbers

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

inOrder:
	VMOVDQU Y0, (OUT)
	CMPL    LITERALS, $32
	JLE     match

moreLiterals:
	VMOVDQU 32(LITERAL), Y0
	VMOVDQU Y0, 32(OUT)
	ADDQ    $32, LITERAL
	ADDQ    $32, OUT
	SUBL    $32, LITERALS
	CMPL    LITERALS, $32
	JGT     moreLiterals

match:
	MOVQ AX, LITERAL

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
