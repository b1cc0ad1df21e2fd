#include "textflag.h"
#include "go_asm.h"

#define TABLES R8
#define BITS R9
#define COUNT R10 // in its low byte, since whole entries are subtracted from it
#define START R11
#define END R12
#define LAST_WORD R13
#define LENGTH R14
#define DISTANCE R15
#define ENTRY DX
#define IN SI
#define OUT DI

// REFILL makes all of BITS valid, and counts at least 56 of them: enough for a match, or for four literals.
// A load that would pass the end of the source is moved back, since no block reaches that far.
#define REFILL \
	MOVQ    IN, AX          \
	CMPQ    AX, LAST_WORD   \
	CMOVQHI LAST_WORD, AX   \
	SHLXQ   COUNT, (AX), AX \
	ORQ     AX, BITS        \
	MOVL    COUNT, AX       \
	ORL     $56, COUNT      \
	XORL    COUNT, AX       \
	SHRL    $3, AX          \
	ADDQ    AX, IN

#define LOOK_UP(table, width) \
	MOVL BITS, ENTRY          \
	ANDL $((1<<width)-1), ENTRY \
	MOVL table(TABLES)(ENTRY*4), ENTRY

#define LOOK_UP_LITERAL LOOK_UP(tables_literals, const_literalBits)

#define CONSUME \
	SHRXQ ENTRY, BITS, BITS \
	SUBL  ENTRY, COUNT

#define FOLLOW_LINK(table, width) \
	CONSUME                                    \
	SHRL $const_valueShift, ENTRY              \
	MOVL BITS, AX                              \
	ANDL $((1<<(const_longestCode-width))-1), AX \
	ADDL AX, ENTRY                             \
	MOVL table(TABLES)(ENTRY*4), ENTRY

// NUMBER takes a code with its extra bits.
#define NUMBER(number) \
	BZHIQ ENTRY, BITS, number      \
	CONSUME                        \
	RORXL $8, ENTRY, AX            \
	SHRXQ AX, number, number       \
	SHRL  $const_valueShift, ENTRY \
	ADDL  ENTRY, number

// LITERAL also looks up the next code. It scales the bits ahead of time, since a load with an index
// that is not scaled is a cycle quicker.
#define LITERAL \
	LEAQ  (BITS*4), AX                        \
	SHRXQ ENTRY, AX, AX                       \
	ANDL  $(4*((1<<const_literalBits)-1)), AX \
	CONSUME                                   \
	SHRL  $const_valueShift, ENTRY            \
	MOVB  ENTRY, (OUT)                        \
	INCQ  OUT                                 \
	MOVL  tables_literals(TABLES)(AX*1), ENTRY

// func decodeSymbols(s *stream, t *tables) bool
TEXT ·decodeSymbols(SB), NOSPLIT, $0-17
	MOVQ    s+0(FP), BX
	MOVQ    t+8(FP), TABLES
	MOVQ    stream_bits(BX), BITS
	MOVBLZX stream_count(BX), COUNT
	MOVQ    stream_dst(BX), START
	MOVQ    (stream_dst+8)(BX), END
	ADDQ    START, END
	MOVQ    stream_written(BX), OUT
	ADDQ    START, OUT
	MOVQ    stream_src(BX), IN
	MOVQ    (stream_src+8)(BX), LAST_WORD
	LEAQ    -const_trailerSize(IN)(LAST_WORD*1), LAST_WORD
	ADDQ    stream_read(BX), IN
	MOVB    $0, ret+16(FP)
	REFILL
	LOOK_UP_LITERAL

	PCALIGN $32
symbol: // ENTRY is the next one, and BITS is full
	TESTL ENTRY, ENTRY
	JS    literals

notLiteral:
	TESTL $const_isSpecial, ENTRY
	JNZ   specialLength

length:
	NUMBER(LENGTH)
	LOOK_UP(tables_distances, const_distanceBits)
	TESTL $const_isSpecial, ENTRY
	JNZ   specialDistance

distance:
	NUMBER(DISTANCE)
	LOOK_UP_LITERAL
	REFILL
	MOVQ OUT, CX
	SUBQ DISTANCE, CX // where the match comes from
	MOVQ OUT, BX      // and where it goes
	ADDQ LENGTH, OUT
	CMPQ CX, START
	JLT  done
	CMPQ OUT, END
	JA   done
	MOVL $32, AX

copy: // a whole register, of which no more is right than the distance, which then doubles
	VMOVDQU (CX), Y0
	VMOVDQU Y0, (BX)
	CMPL    DISTANCE, AX
	CMOVLCS DISTANCE, AX
	ADDQ    AX, BX
	CMPQ    BX, OUT
	JAE     symbol
	CMPL    DISTANCE, $32
	JB      repeat
	ADDQ    AX, CX
	JMP     copy

repeat:
	ADDL DISTANCE, DISTANCE
	MOVL $32, AX
	JMP  copy

literals:
	CMPQ  OUT, END
	JAE   done
	LITERAL
	TESTL ENTRY, ENTRY
	JNS   afterLiterals
	LITERAL
	TESTL ENTRY, ENTRY
	JNS   afterLiterals
	LITERAL
	TESTL ENTRY, ENTRY
	JNS   afterLiterals

lastLiteral:
	LITERAL
	REFILL
	JMP symbol

afterLiterals:
	REFILL
	JMP notLiteral

specialDistance:
	TESTL $const_isLink, ENTRY
	JZ    done
	FOLLOW_LINK(tables_distances, const_distanceBits)
	TESTL $const_isSpecial, ENTRY
	JZ    distance
	JMP   done

specialLength:
	CMPQ  OUT, END
	JA    done
	TESTL $const_isLink, ENTRY
	JZ    endOfBlock
	FOLLOW_LINK(tables_literals, const_literalBits)
	TESTL ENTRY, ENTRY
	JS    lastLiteral
	TESTL $const_isSpecial, ENTRY
	JZ    length

endOfBlock:
	CONSUME
	SHRL $const_valueShift, ENTRY
	MOVB ENTRY, ret+16(FP)
	MOVQ s+0(FP), BX
	MOVQ BITS, stream_bits(BX)
	MOVB COUNT, stream_count(BX)
	SUBQ START, OUT
	MOVQ OUT, stream_written(BX)
	SUBQ stream_src(BX), IN
	MOVQ IN, stream_read(BX)

done:
	VZEROUPPER
	RET
