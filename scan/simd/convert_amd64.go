package simd

func widenIntsAVX2(dst *int64, src *int32, n int)

func widenFloatsAVX2(dst *float64, src *float32, n int)

func narrowIntsAVX2(dst *int32, src *int64, n int)

func float32BitsAVX2(dst *int64, src *float64, n int)
