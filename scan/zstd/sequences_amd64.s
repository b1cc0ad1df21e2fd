#include "textflag.h"
#include "go_asm.h"

#define S BP
#define LITERALS_STATE AX
#define MATCH_STATE BX
#define OFFSET_STATE R8
#define OFFSET_CODE R9
#define LITERALS CX
#define TOTAL DX // the literals and the match together
#define LITERAL SI
#define OUT DI
#define OFFSET R10

// The window is the eight bytes of the stream that end with the one that POSITION is in. The low
// six bits of UNREAD say how many of its bits are yet to be read, which starts as 56 to 63.
#define POSITION R11
#define UNREAD R12
#define WINDOW R13

// Once a sequence is decoded, these have the registers of the window.
#define LAST_CODE R12
#define V R13

#define T R14
#define U R15

#define FIELD(name) (name)(S)
#define RECENT(i) FIELD(sequences_recent+8*i)
#define CODE(which, number, field) (sequences_codes+which*const_mostNumbers*code__size+field)(S)(number*8)

#define LOAD_WINDOW \
	MOVQ POSITION, WINDOW                    \
	SHRQ $3, WINDOW                          \
	CMPQ POSITION, FIELD(sequences_firstBit) \
	JB   fail                                \
	MOVQ -7(WINDOW), WINDOW                  \
	MOVL POSITION, UNREAD                    \
	ORL  $56, UNREAD

// BITS gives the window's bits from a place up, as many as the low byte of count says.
#define BITS(place, count, to) \
	SHRXQ place, WINDOW, to \
	BZHIL count, to, to

// FOLLOW moves a state to the successor that U chooses.
#define FOLLOW(state) \
	SHRQ $16, state \
	MOVQ (state)(U*8), state

// FOLLOW_OFFSET is FOLLOW for the offset's state. Loading its code is a step quicker than shifting that out.
#define FOLLOW_OFFSET \
	SHRQ    $16, OFFSET_STATE                 \
	MOVBLZX 1(OFFSET_STATE)(U*8), OFFSET_CODE \
	MOVQ    (OFFSET_STATE)(U*8), OFFSET_STATE

// DECODE reads a sequence, and leaves its offset in T. That is -2, -1 or 0 for the three recent ones.
//
// The stream has the offset's extra bits, and then those that choose each state. All fit in one window,
// as they are 30 and 26 at most. Adding two states adds both their bits and their lengths.
#define DECODE \
	LOAD_WINDOW                                    \
	LEAL    (LITERALS_STATE)(MATCH_STATE*1), TOTAL \
	CMPB    DH, $32                                \
	JA      long                                   \
	MOVL    UNREAD, T                              \
	SUBL    OFFSET_CODE, T                         \
	SUBL    OFFSET_STATE, UNREAD                   \
	SUBL    TOTAL, UNREAD                          \
	LEAL    (TOTAL)(OFFSET_STATE*1), U             \
	MOVBLZX U, U                                   \
	SUBQ    U, POSITION                            \
	MOVL    T, U                                   \
	SUBL    LITERALS_STATE, U                      \
	BITS(U, LITERALS_STATE, U)                     \
	MOVBLZX AH, LITERALS                           \
	FOLLOW(LITERALS_STATE)                         \
	MOVL    T, U                                   \
	SUBL    TOTAL, U                               \
	BITS(U, MATCH_STATE, U)                        \
	FOLLOW(MATCH_STATE)                            \
	SUBQ    OFFSET_CODE, OFFSET_STATE              \
	BITS(UNREAD, OFFSET_STATE, U)                  \
	MOVL    OFFSET_CODE, LAST_CODE                 \
	FOLLOW_OFFSET                                  \
	MOVBLZX DH, TOTAL                              \
	BITS(T, LAST_CODE, T)                          \
	ADDL    CODE(const_offset, LAST_CODE, code_base), T

// USE_OFFSET makes T the latest offset. It goes by the flags that T set, and leaves by a label if
// T stands for a recent one.
#define USE_OFFSET(recent, push, swap) \
	JLE  recent            \
push:                      \
	MOVQ RECENT(1), U      \
	MOVQ U, RECENT(2)      \
swap:                      \
	MOVQ OFFSET, RECENT(1) \
	MOVQ T, OFFSET

// USE_RECENT is the rest of USE_OFFSET. T counts one more after no literals, and the fourth recent
// offset is then the latest less one.
#define USE_RECENT(push, swap, done) \
	CMPL  LITERALS, $1      \
	ADCL  $2, T             \
	JZ    done              \
	LEAQ  -1(OFFSET), U     \
	MOVQ  U, RECENT(3)      \
	CMPL  T, $1             \
	MOVQ  RECENT(0)(T*8), T \
	JEQ   swap              \
	TESTQ T, T              \
	JNZ   push              \
	JMP   fail

// COPY writes whole registers, and what comes next overwrites the excess. The match is loaded first,
// since a load that overlaps two recent stores has to wait for them.
#define COPY \
	MOVQ    OUT, T                        \
	SUBQ    OFFSET, T                     \
	CMPQ    T, FIELD(sequences_start)     \
	JLT     carefully                     \
	CMPQ    TOTAL, OFFSET                 \
	JA      carefully                     \
	CMPQ    OUT, FIELD(sequences_nearEnd) \
	JA      carefully                     \
	VMOVDQU (T)(LITERALS*1), Y1           \
	VMOVDQU (LITERAL), X0                 \
	VMOVDQU X0, (OUT)                     \
	VMOVDQU Y1, (OUT)(LITERALS*1)         \
	ADDQ    TOTAL, OUT                    \
	ADDQ    LITERALS, LITERAL

// TAKE reads the next bits of the stream, one field at a time.
#define TAKE(count, to) \
	SUBL count, UNREAD   \
	SUBQ count, POSITION \
	BITS(UNREAD, count, to)

// LENGTH turns the number of a state into a length. The offset's code is free as scratch by then.
#define LENGTH(which, number) \
	MOVL CODE(which, number, code_extraBits), OFFSET_CODE \
	MOVL CODE(which, number, code_base), number           \
	TAKE(OFFSET_CODE, U)                                  \
	ADDL U, number

#define CHOOSE(state) \
	MOVBLZX state, OFFSET_CODE \
	TAKE(OFFSET_CODE, U)

// func runAVX2(s *sequences, count int) bool
//
// The time goes to the chain from one state to the next, so its steps come before all that can wait.
TEXT ·runAVX2(SB), NOSPLIT, $8-17
	MOVQ    s+0(FP), S
	MOVQ    FIELD(sequences_current+8*const_literalLength), LITERALS_STATE
	MOVQ    FIELD(sequences_current+8*const_matchLength), MATCH_STATE
	MOVQ    FIELD(sequences_current+8*const_offset), OFFSET_STATE
	MOVBLZX FIELD(sequences_current+8*const_offset+1), OFFSET_CODE
	MOVQ    FIELD(sequences_position), POSITION
	MOVQ    FIELD(sequences_literal), LITERAL
	MOVQ    FIELD(sequences_out), OUT
	MOVQ    RECENT(0), OFFSET
	JMP     chooseLoop
	PCALIGN $64

	// This loop has no branch between a new offset and code 0. That keeps the latest offset or,
	// after no literals, swaps it with the one before. Code 1 always stands for a recent offset.
mixed:
	DECODE
	CMPL    LAST_CODE, $1
	JEQ     recent
	MOVQ    RECENT(1), U
	MOVQ    U, V
	CMOVQCS RECENT(2), V
	MOVQ    V, RECENT(2)
	CMOVQCS U, T
	SBBL    V, V
	TESTL   LITERALS, V
	CMOVQEQ OFFSET, U
	CMOVQEQ T, OFFSET
	MOVQ    U, RECENT(1)
	COPY
	DECQ    count+8(FP)
	JNZ     mixed
	JMP     done
	PCALIGN $64

predictable:
	DECODE
	USE_OFFSET(recent, push, swap)

copy:
	COPY

next:
	DECQ count+8(FP)
	JZ   done

chooseLoop:
	CMPB FIELD(sequences_mixed), $0
	JEQ  predictable
	JMP  mixed

done:
	MOVQ LITERALS_STATE, FIELD(sequences_current+8*const_literalLength)
	MOVQ MATCH_STATE, FIELD(sequences_current+8*const_matchLength)
	MOVQ OFFSET_STATE, FIELD(sequences_current+8*const_offset)
	MOVQ POSITION, FIELD(sequences_position)
	MOVQ LITERAL, FIELD(sequences_literal)
	MOVQ OUT, FIELD(sequences_out)
	MOVQ OFFSET, RECENT(0)
	MOVB $1, ret+16(FP)
	VZEROUPPER
	RET

fail:
	MOVB $0, ret+16(FP)
	VZEROUPPER
	RET

recent:
	USE_RECENT(push, swap, copy)

recentInLong:
	USE_RECENT(pushInLong, swapInLong, carefully)

long: // each length may have 16 extra bits, so it takes two windows
	TAKE(OFFSET_CODE, T)
	ADDL    CODE(const_offset, OFFSET_CODE, code_base), T
	SUBQ    OFFSET_CODE, OFFSET_STATE
	MOVBLZX AH, LITERALS
	MOVBLZX BH, TOTAL
	LENGTH(const_matchLength, TOTAL)
	LOAD_WINDOW
	LENGTH(const_literalLength, LITERALS)
	ADDL    LITERALS, TOTAL
	CHOOSE(LITERALS_STATE)
	FOLLOW(LITERALS_STATE)
	CHOOSE(MATCH_STATE)
	FOLLOW(MATCH_STATE)
	CHOOSE(OFFSET_STATE)
	FOLLOW_OFFSET
	TESTL   T, T
	USE_OFFSET(recentInLong, pushInLong, swapInLong)

carefully:
	LEAQ (OUT)(LITERALS*1), U // where the match goes
	MOVQ U, T
	SUBQ OFFSET, T            // and comes from
	ADDQ OUT, TOTAL           // and ends
	ADDQ LITERAL, LITERALS
	CMPQ T, FIELD(sequences_start)
	JLT  fail
	CMPQ TOTAL, FIELD(sequences_end)
	JA   fail

literals:
	VMOVDQU (LITERAL), Y0
	VMOVDQU Y0, (OUT)
	ADDQ    $32, LITERAL
	ADDQ    $32, OUT
	CMPQ    OUT, U
	JB      literals
	MOVQ    LITERALS, LITERAL
	MOVQ    TOTAL, OUT

overlap: // a copy is good only for the distance that it spans, which it then doubles
	MOVQ    U, V
	SUBQ    T, V
	CMPQ    V, $32
	JAE     match
	VMOVDQU (T), Y0
	VMOVDQU Y0, (U)
	ADDQ    V, U
	CMPQ    U, OUT
	JB      overlap
	JMP     next

match:
	VMOVDQU (T), Y0
	VMOVDQU Y0, (U)
	ADDQ    $32, U
	ADDQ    $32, T
	CMPQ    U, OUT
	JB      match
	JMP     next
