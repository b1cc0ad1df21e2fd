//go:build !amd64

package binned

// Without the assembly its functions are never reached.
var hasKernel = false

func addFloats(*int64, int, *int32, *float64, int) int { return 0 }

func addProducts(*int64, int, *int32, *float64, int, *float64) int { return 0 }
