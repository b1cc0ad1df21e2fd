#include "textflag.h"
#include "go_asm.h"

#define OUT DI
#define OUT_END R8
#define IN SI
#define IN_END R9
#define U R10
#define WIDTH R11
#define SECOND_HALF R12

// Of the run at hand:
#define BODY BX
#define RUN_OUT_END DX
#define RUN_IN_END R13

// CHECK_RUN stops unless the run ends within both the data and dst.
#define CHECK_RUN \
	CMPQ RUN_IN_END, IN_END   \
	JA   done                 \
	CMPQ RUN_OUT_END, OUT_END \
	JA   done

// func unpackRunsAVX2(dst []int32, data []byte, u *unpacking) (written, taken int)
TEXT ·unpackRunsAVX2(SB), NOSPLIT, $0-72
	MOVQ         dst_base+0(FP), OUT
	MOVQ         dst_len+8(FP), OUT_END
	LEAQ         (OUT)(OUT_END*4), OUT_END
	MOVQ         data_base+24(FP), IN
	MOVQ         data_len+32(FP), IN_END
	ADDQ         IN, IN_END
	MOVQ         u+48(FP), U
	MOVQ         unpacking_width(U), WIDTH
	MOVQ         unpacking_secondHalf(U), SECOND_HALF
	VMOVDQU      unpacking_bytes(U), Y1
	VMOVDQU      unpacking_shifts(U), Y2
	VPBROADCASTD unpacking_mask(U), Y3
	VPBROADCASTD unpacking_repeatedMask(U), Y4

run:
	// Read a header of one byte or two, with no branch between them.
	MOVBLZX (IN), AX
	MOVBLZX 1(IN), CX
	MOVL    AX, DX
	SHRL    $7, DX
	LEAQ    1(IN)(DX*1), BODY
	NEGL    DX
	ANDL    DX, CX
	TESTB   $0x80, CX
	JNZ     done
	ANDL    $0x7F, AX
	SHLL    $7, CX
	ORL     CX, AX
	SHRL    $1, AX
	JCS     packed

	LEAQ         (OUT)(AX*4), RUN_OUT_END
	MOVQ         unpacking_repeatedBytes(U), RUN_IN_END
	ADDQ         BODY, RUN_IN_END
	CHECK_RUN
	VPBROADCASTD (BODY), Y0
	VPAND        Y4, Y0, Y0

repeat:
	VMOVDQU Y0, (OUT)
	VMOVDQU Y0, 32(OUT)
	VMOVDQU Y0, 64(OUT)
	VMOVDQU Y0, 96(OUT)
	ADDQ    $(4*const_runSlack), OUT
	CMPQ    OUT, RUN_OUT_END
	JB      repeat

next:
	MOVQ RUN_OUT_END, OUT
	MOVQ RUN_IN_END, IN
	JMP  run

packed: // AX counts groups of eight
	MOVQ  AX, RUN_IN_END
	IMULQ WIDTH, RUN_IN_END
	ADDQ  BODY, RUN_IN_END
	SHLL  $5, AX
	LEAQ  (OUT)(AX*1), RUN_OUT_END
	CHECK_RUN

unpack:
	VMOVDQU     (BODY), X0
	VINSERTI128 $1, (BODY)(SECOND_HALF*1), Y0, Y0
	VPSHUFB     Y1, Y0, Y0
	VPSRLVD     Y2, Y0, Y0
	VPAND       Y3, Y0, Y0
	VMOVDQU     Y0, (OUT)
	ADDQ        WIDTH, BODY
	ADDQ        $32, OUT
	CMPQ        OUT, RUN_OUT_END
	JB          unpack
	JMP         next

done:
	SUBQ dst_base+0(FP), OUT
	SHRQ $2, OUT
	MOVQ OUT, written+56(FP)
	SUBQ data_base+24(FP), IN
	MOVQ IN, taken+64(FP)
	VZEROUPPER
	RET
