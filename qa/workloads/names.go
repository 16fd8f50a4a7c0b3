// Spends its time in main.(*cart).total, with main.step inlined into it: about a millisecond for
// each of its argument's rounds.
package main

import (
	"os"
	"strconv"
)

type cart struct{ sum uint64 }

// A sample lands on the instruction after a slow one. With one division, that would be the caller's.
func step(sum uint64) uint64 {
	by := sum>>60 + 3
	return ^(^(^(^(^(^sum / by) / by) / by) / by) / by) / by // the hot line
}

//go:noinline
func (c *cart) total() {
	for i := 0; i < 40000; i++ {
		c.sum = step(c.sum)
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	var c cart
	for ; rounds > 0; rounds-- {
		c.total()
	}
}
