//go:build !linux

package budget

func currentCore() int { return noCore }

func avoidCores([]int) {}

func yieldCore() {}
