package main

import (
	"io"
	"os"
	"runtime/pprof"
)

// The linker keeps the records only if the program could read them.
func init() {
	if os.Getenv("NEVER_SET") != "" {
		pprof.WriteHeapProfile(io.Discard)
	}
}
