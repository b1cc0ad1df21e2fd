#include "textflag.h"
#include "go_asm.h"

#define LITERALS_STATE AX
#define MATCH_STATE BX
#define OFFSET_STATE R8
#define OFFSET_CODE R9
#define LITERALS CX
#define TOTAL DX // the literals and the match together
#define LITERAL SI
#define OUT DI
#define OFFSET R10
#define COUNT BP

// The window is the eight bytes of the stream that end with the one at BYTE. The low byte of
// UNREAD says how many of its bits are yet to be read, which starts as 56 to 63.
#define BYTE R11
#define UNREAD R12
#define WINDOW R13

#define T R14
#define U R15

// No register is left to point to the sequences, so the loop has a copy of their cursors on the stack.
#define LOCAL(field) (field)(SP)
#define RECENT(i) LOCAL(cursors_recent+8*i)

#define LOAD_WINDOW \
	CMPQ BYTE, LOCAL(cursors_firstByte) \
	JB   fail                           \
	MOVQ -7(BYTE), WINDOW

#define MOVE_WINDOW \
	MOVBLZX UNREAD, U           \
	SHRL    $3, U               \
	LEAQ    -7(BYTE)(U*1), BYTE \
	ORL     $56, UNREAD

// TAKE sets U to as many of the next bits as the low byte of count says.
#define TAKE(count) \
	SUBL  count, UNREAD     \
	SHRXQ UNREAD, WINDOW, U \
	BZHIL count, U, U

#define ADVANCE(state) \
	TAKE(state)     \
	SHRQ $16, state \
	MOVQ (state)(U*8), state

// FOLLOW_OFFSET is the rest of ADVANCE for the offset's state, after TAKE. Loading its code is a
// step quicker than shifting that out.
#define FOLLOW_OFFSET \
	SHRQ    $16, OFFSET_STATE                 \
	MOVBLZX 1(OFFSET_STATE)(U*8), OFFSET_CODE \
	MOVQ    (OFFSET_STATE)(U*8), OFFSET_STATE

// OFFSET_VALUE turns T, which ends with the offset's extra bits, into its value. 1 to 3 stand for recent ones.
#define OFFSET_VALUE \
	SUBL  OFFSET_CODE, UNREAD \
	BZHIL OFFSET_CODE, T, T   \
	BTSL  OFFSET_CODE, T

// LENGTH turns the number of a state into a length. The offset's code is free as scratch by then.
#define LENGTH(which, number) \
	MOVQ s+0(FP), U                                                           \
	LEAQ (sequences_codes+which*const_mostNumbers*code__size)(U)(number*8), U \
	MOVL code_extraBits(U), OFFSET_CODE                                       \
	MOVL code_base(U), number                                                 \
	TAKE(OFFSET_CODE)                                                         \
	ADDL U, number

// USE_OFFSET makes T the latest offset. It leaves by a label if T stands for a recent one.
#define USE_OFFSET(recent, push, swap) \
	SUBQ $3, T             \
	JBE  recent            \
push:                      \
	MOVQ RECENT(1), U      \
	MOVQ U, RECENT(2)      \
swap:                      \
	MOVQ OFFSET, RECENT(1) \
	MOVQ T, OFFSET

// USE_RECENT is the rest of USE_OFFSET. T is -2, -1 or 0 for the three, and counts one more after
// no literals. The fourth is then the latest less one.
#define USE_RECENT(push, swap, done) \
	CMPL  LITERALS, $1      \
	ADCQ  $2, T             \
	JZ    done              \
	LEAQ  -1(OFFSET), U     \
	MOVQ  U, RECENT(3)      \
	CMPL  T, $1             \
	MOVQ  RECENT(0)(T*8), T \
	JEQ   swap              \
	TESTQ T, T              \
	JNZ   push              \
	JMP   fail

#define COPY_CURSORS(from, to) \
	VMOVDQU 0(from), Y0  \
	VMOVDQU 32(from), Y1 \
	VMOVDQU 64(from), Y2 \
	VMOVDQU 96(from), Y3 \
	VMOVDQU Y0, 0(to)    \
	VMOVDQU Y1, 32(to)   \
	VMOVDQU Y2, 64(to)   \
	VMOVDQU Y3, 96(to)

// func runAVX2(s *sequences, count int) bool
//
// The time goes to the chain from one state to the next, so its steps come before all that can wait.
TEXT ·runAVX2(SB), NOSPLIT, $128-17
	MOVQ    s+0(FP), T
	COPY_CURSORS(T, SP)
	MOVQ    LOCAL(cursors_current+8*const_literalLength), LITERALS_STATE
	MOVQ    LOCAL(cursors_current+8*const_matchLength), MATCH_STATE
	MOVQ    LOCAL(cursors_current+8*const_offset), OFFSET_STATE
	MOVBLZX LOCAL(cursors_current+8*const_offset+1), OFFSET_CODE
	MOVQ    LOCAL(cursors_byte), BYTE
	MOVQ    LOCAL(cursors_unread), UNREAD
	MOVQ    LOCAL(cursors_literal), LITERAL
	MOVQ    LOCAL(cursors_out), OUT
	MOVQ    RECENT(0), OFFSET
	MOVQ    count+8(FP), COUNT
	PCALIGN $64

sequence:
	LOAD_WINDOW
	MOVL    UNREAD, T
	SUBL    OFFSET_CODE, T
	SHRXQ   T, WINDOW, T
	MOVBLZX AH, LITERALS
	MOVBLZX BH, TOTAL
	ADDL    LITERALS, TOTAL
	CMPL    TOTAL, $32
	JA      long

	// Shifting the offset's bits out lets the states go first. All fit, as they are 30 and 26 at most.
	SHLXQ OFFSET_CODE, WINDOW, WINDOW
	ADVANCE(LITERALS_STATE)
	ADVANCE(MATCH_STATE)
	TAKE(OFFSET_STATE)
	OFFSET_VALUE
	FOLLOW_OFFSET
	MOVE_WINDOW
	USE_OFFSET(recent, push, swap)

copy: // whole registers, and what comes next overwrites the excess
	MOVQ OUT, T
	SUBQ OFFSET, T
	CMPQ T, LOCAL(cursors_start)
	JLT  carefully
	CMPQ TOTAL, OFFSET
	JA   carefully
	CMPQ OUT, LOCAL(cursors_nearEnd)
	JA   carefully

	// The match is loaded first, since a load that overlaps two recent stores has to wait for them.
	VMOVDQU (T)(LITERALS*1), Y1
	VMOVDQU (LITERAL), X0
	VMOVDQU X0, (OUT)
	VMOVDQU Y1, (OUT)(LITERALS*1)
	ADDQ    TOTAL, OUT
	ADDQ    LITERALS, LITERAL
	CMPQ    LITERAL, LOCAL(cursors_literalsEnd)
	JA      fail

next:
	DECQ COUNT
	JNZ  sequence

	MOVQ    LITERALS_STATE, LOCAL(cursors_current+8*const_literalLength)
	MOVQ    MATCH_STATE, LOCAL(cursors_current+8*const_matchLength)
	MOVQ    OFFSET_STATE, LOCAL(cursors_current+8*const_offset)
	MOVQ    BYTE, LOCAL(cursors_byte)
	MOVBLZX UNREAD, UNREAD
	MOVQ    UNREAD, LOCAL(cursors_unread)
	MOVQ    LITERAL, LOCAL(cursors_literal)
	MOVQ    OUT, LOCAL(cursors_out)
	MOVQ    OFFSET, RECENT(0)
	MOVQ    s+0(FP), T
	COPY_CURSORS(SP, T)
	MOVB    $1, ret+16(FP)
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
	OFFSET_VALUE
	SUBL LITERALS, TOTAL
	LENGTH(const_matchLength, TOTAL)
	MOVE_WINDOW
	LOAD_WINDOW
	LENGTH(const_literalLength, LITERALS)
	ADDL LITERALS, TOTAL
	ADVANCE(LITERALS_STATE)
	ADVANCE(MATCH_STATE)
	TAKE(OFFSET_STATE)
	FOLLOW_OFFSET
	MOVE_WINDOW
	USE_OFFSET(recentInLong, pushInLong, swapInLong)

carefully:
	LEAQ (OUT)(LITERALS*1), U // where the match goes
	MOVQ U, T
	SUBQ OFFSET, T            // and comes from
	ADDQ OUT, TOTAL           // and ends
	ADDQ LITERAL, LITERALS
	CMPQ T, LOCAL(cursors_start)
	JLT  fail
	CMPQ TOTAL, LOCAL(cursors_end)
	JA   fail
	CMPQ LITERALS, LOCAL(cursors_literalsEnd)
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
	MOVQ    U, WINDOW
	SUBQ    T, WINDOW
	CMPQ    WINDOW, $32
	JAE     match
	VMOVDQU (T), Y0
	VMOVDQU Y0, (U)
	ADDQ    WINDOW, U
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
