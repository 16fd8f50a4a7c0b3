package main

import "runtime"

// The linker keeps the records only if the program could read them.
func init() {
	runtime.MemProfile(nil, false)
}
