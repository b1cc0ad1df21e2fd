package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
)

// profiled runs work, and writes the profiles for `go tool pprof` that
// PRUNEFS_CPUPROFILE and PRUNEFS_MEMPROFILE name.
func profiled(work func() error) (err error) {
	if name := os.Getenv("PRUNEFS_MEMPROFILE"); name == "" {
		runtime.MemProfileRate = 0 // each sample walks a stack, which slows a short export
	} else {
		file, createErr := os.Create(name)
		if createErr != nil {
			return fmt.Errorf("PRUNEFS_MEMPROFILE: %w", createErr)
		}
		defer func() {
			runtime.GC() // the profile is as of the last collection
			err = errors.Join(err, pprof.Lookup("allocs").WriteTo(file, 0), file.Close())
		}()
	}
	if name := os.Getenv("PRUNEFS_CPUPROFILE"); name != "" {
		file, err := os.Create(name)
		if err != nil {
			return fmt.Errorf("PRUNEFS_CPUPROFILE: %w", err)
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return work()
}
