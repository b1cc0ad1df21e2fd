#include "textflag.h"
#include "go_asm.h"

#define START R8
#define UNTIL R9
#define WINDOW_END R10
#define TAGS R15
#define IN SI
#define OUT DI

// decodeShort takes a literal of up to 15 bytes, or of none, and the copy after it as a pair.
// Where a pair ends follows from two tags, and waiting for each in turn would set the pace. So it
// first notes, for each byte of a window of the source, what a pair that started there would be.
#define WINDOW 512
#define NOTES R14 // plus IN, the place of a byte's notes
#define REACH (3*WINDOW)(SP)
#define LONG_RUN_END (3*WINDOW+8)(SP) // a run of like words is long if OUT gets that far
#define PAIR_SIZE 0
#define LITERAL_SIZE WINDOW // with its tag
#define LITERAL_LENGTH (2*WINDOW)

#define EACH_BYTE(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x     \
	VPBROADCASTB x, y

DATA places<>+0(SB)/8, $0x7776757473727170
DATA places<>+8(SB)/8, $0x7F7E7D7C7B7A7978
GLOBL places<>(SB), RODATA|NOPTR, $16

// func decodeShort(b *block, until int, tags *tagTable)
TEXT ·decodeShort(SB), 0, $1552-24
	MOVQ           b+0(FP), R11
	MOVQ           tags+16(FP), TAGS
	MOVQ           block_dst(R11), START
	MOVQ           block_written(R11), OUT
	MOVQ           until+8(FP), UNTIL
	ADDQ           START, OUT
	ADDQ           START, UNTIL
	MOVQ           block_src(R11), IN
	ADDQ           block_read(R11), IN
	EACH_BYTE($3, X8, Y8)
	EACH_BYTE($0xFF, X9, Y9)
	EACH_BYTE($0x80, X10, Y10)
	EACH_BYTE($0x0F, X11, Y11)
	EACH_BYTE($(0x80-4*15+3), X12, Y12)
	VPXOR          Y14, Y14, Y14
	VBROADCASTI128 places<>(SB), Y13
	MOVQ           $32, REACH

window: // it starts small, since a long literal may soon end the call
	MOVQ    block_src(R11), WINDOW_END
	ADDQ    block_src+8(R11), WINDOW_END
	SUBQ    $const_margin, WINDOW_END
	CMPQ    IN, WINDOW_END
	JAE     done
	MOVQ    REACH, AX
	CMPQ    AX, $WINDOW
	JAE     2(PC)
	SHLQ    $2, REACH
	ADDQ    IN, AX
	CMPQ    AX, WINDOW_END
	CMOVQCS AX, WINDOW_END
	MOVQ    SP, NOTES
	SUBQ    IN, NOTES
	MOVQ    IN, BX

note:
	VMOVDQU  (BX), Y0
	VPAND    Y8, Y0, Y1
	VPADDB   Y9, Y1, Y1  // negative for a literal
	VPADDUSB Y12, Y0, Y2 // and this unless it is short
	VPANDN   Y1, Y2, Y1
	VPCMPGTB Y1, Y14, Y1
	VPSRLW   $2, Y0, Y2
	VPAND    Y11, Y2, Y2
	VPSUBB   Y9, Y2, Y2
	VPAND    Y1, Y2, Y2
	VMOVDQU  Y2, LITERAL_LENGTH(NOTES)(BX*1)
	VPSUBB   Y1, Y2, Y2
	VMOVDQU  Y2, LITERAL_SIZE(NOTES)(BX*1)

	// The copy's tag is among these 16 bytes or the next. An index from 0x80 up picks nothing.
	VPADDB  Y13, Y2, Y3
	VPSHUFB Y3, Y0, Y0
	VMOVDQU 16(BX), Y1
	VPXOR   Y10, Y3, Y3
	VPSHUFB Y3, Y1, Y1
	VPOR    Y1, Y0, Y0
	VPAND   Y8, Y0, Y0
	VPSUBB  Y9, Y2, Y2
	VPADDB  Y2, Y0, Y0
	VMOVDQU Y0, PAIR_SIZE(NOTES)(BX*1)
	ADDQ    $32, BX
	CMPQ    BX, WINDOW_END
	JB      note
	PCALIGN $64

pair:
	MOVBLZX PAIR_SIZE(NOTES)(IN*1), R12
	MOVBLZX LITERAL_SIZE(NOTES)(IN*1), R13
	MOVBLZX LITERAL_LENGTH(NOTES)(IN*1), CX
	VMOVDQU 1(IN), X0
	MOVBLZX (IN)(R13*1), AX
	MOVL    1(IN)(R13*1), DX
	ANDL    tagTable_mask(TAGS)(AX*4), DX
	ADDL    tagTable_high(TAGS)(AX*4), DX

	// DX is how far the copy starts before the literal. It is loaded before that is stored, since
	// a load that overlaps two recent stores has to wait for them.
	SUBL    CX, DX
	CMPL    DX, tagTable_oneMove(TAGS)(AX*4)
	JLT     unusual
	MOVQ    OUT, BX
	SUBQ    DX, BX
	CMPQ    BX, START
	JB      done
	VMOVDQU (BX), Y1
	VMOVDQU X0, (OUT)
	ADDQ    CX, OUT
	VMOVDQU Y1, (OUT)

copied:
	ADDQ tagTable_length(TAGS)(AX*8), OUT
	ADDQ R12, IN
	CMPQ OUT, UNTIL
	JAE  done
	CMPQ IN, WINDOW_END
	JB   pair
	JMP  window

done:
	SUBQ START, OUT
	SUBQ block_src(R11), IN
	MOVQ OUT, block_written(R11)
	MOVQ IN, block_read(R11)
	VZEROUPPER
	RET

unusual:
	LEAL (DX)(CX*1), BX
	CMPL BX, $8
	JEQ  fromWordBefore

apart: // the literal is taken alone, and then whatever follows it
	VMOVDQU X0, (OUT)
	ADDQ    CX, OUT
	ADDQ    R13, IN
	SUBL    R13, R12
	ADDL    CX, DX
	JZ      done
	MOVQ    tagTable_length(TAGS)(AX*8), CX
	XORL    R13, R13
	TESTB   $3, AX
	JZ      longerLiteral
	MOVQ    OUT, BX
	SUBQ    DX, BX
	CMPQ    BX, START
	JB      done

double: // each round writes all that lies between the source and itself, and so doubles it
	VMOVDQU (BX), Y0
	VMOVDQU 32(BX), Y1
	VMOVDQU Y0, (OUT)(R13*1)
	VMOVDQU Y1, 32(OUT)(R13*1)
	ADDL    DX, R13
	ADDL    DX, DX
	CMPL    R13, CX
	JB      double
	JMP     copied

longerLiteral:
	LEAQ 1(IN), BX
	LEAL 1(CX), R12
	JMP  double

	// In ids and timestamps that ascend, pair after pair is the low bytes of a word, and a copy of the rest
	// from the word before. Each would wait for the last to be stored, so the rest stays in a register.
fromWordBefore:
	CMPQ DX, tagTable_length(TAGS)(AX*8)
	JNE  apart
	LEAL -1(CX), BX
	CMPL BX, $4
	JAE  apart                           // so there is a literal, and the pair is at most a word
	LEAQ -8(OUT), BX
	CMPQ BX, START
	JB   done

	LEAQ  (6*const_word)(OUT), AX
	MOVQ  AX, LONG_RUN_END
	SHLL  $3, CX
	MOVQ  $-1, AX
	SHLQ  CX, AX
	MOVQ  (BX), DX
	ANDQ  AX, DX      // the rest of the word
	NOTQ  AX          // the literal's place in that
	MOVL  R12, CX
	IMULL $-8, CX
	MOVQ  $-1, BX
	SHRQ  CX, BX
	MOVQ  AX, R13
	SHLQ  $8, R13
	XORQ  R13, BX     // the places of the tags and the offset in a pair
	MOVQ  (IN), R13
	MOVQ  R13, CX
	ANDQ  BX, R13     // and what they hold
	XORQ  R13, CX

word:
	SHRQ  $8, CX
	ANDQ  AX, CX
	ORQ   DX, CX
	MOVQ  CX, (OUT)
	ADDQ  $8, OUT
	ADDQ  R12, IN
	CMPQ  OUT, UNTIL
	JAE   done
	CMPQ  IN, WINDOW_END
	JAE   window
	MOVQ  (IN), CX
	XORQ  R13, CX
	TESTQ BX, CX
	JZ    word
	CMPQ  OUT, LONG_RUN_END
	JAE   pair

	// If the steps between words vary, so do the literal's length and the word that has the rest. A branch
	// on those would often be mispredicted, so after a short run any pair that makes a word is taken alike.
anyWord:
	MOVBLZX LITERAL_SIZE(NOTES)(IN*1), R13
	MOVBLZX LITERAL_LENGTH(NOTES)(IN*1), CX
	MOVBLZX (IN)(R13*1), AX
	MOVBLZX 1(IN)(R13*1), DX
	LEAL    (AX)(CX*4), AX                        // the tag of a copy as long as the whole pair
	CMPL    AX, $((const_word-4)<<2|const_copy1)
	JNE     pair
	CMPL    DX, $const_word
	JB      pair
	MOVQ    OUT, BX
	SUBQ    DX, BX
	CMPQ    BX, START
	JB      pair
	SHLL    $3, CX
	MOVQ    $-1, DX
	SHLQ    CX, DX
	MOVQ    DX, AX
	NOTQ    AX
	ANDQ    1(IN), AX
	ANDQ    (BX), DX
	ORQ     AX, DX
	MOVQ    DX, (OUT)
	ADDQ    $const_word, OUT
	LEAQ    2(IN)(R13*1), IN
	CMPQ    OUT, UNTIL
	JAE     done
	CMPQ    IN, WINDOW_END
	JB      anyWord
	JMP     window

#define EACH_SCOUT(DO) DO(0, BX); DO(1, DX); DO(2, R8); DO(3, R9); DO(4, R10); DO(5, R11); DO(6, R12); DO(7, R13)
#define LOAD(n, place) MOVQ (8*n)(DI), place
#define STORE(n, place) MOVQ place, (8*n)(DI)
#define STEP(n, place) \
	MOVL    place, AX;      \
	MOVBLZX (SI)(AX*1), AX; \
	ADDQ    tagTable_stride(R15)(AX*8), place

// func stride(at *[scouts]place, src *byte, tags *tagTable)
TEXT ·stride(SB), NOSPLIT, $0-24
	MOVQ at+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ tags+16(FP), R15
	MOVQ $const_pace, CX
	EACH_SCOUT(LOAD)

step:
	EACH_SCOUT(STEP)
	DECQ CX
	JNZ  step
	EACH_SCOUT(STORE)
	RET
