// Spends its argument's milliseconds in main.(*cart).total, with main.step inlined into it.
package main

import (
	"os"
	"strconv"
	"time"
)

type cart struct{ sum uint64 }

func step(sum uint64) uint64 {
	return (sum*6364136223846793005 + 1) / (sum>>60 + 3) // the hot line
}

//go:noinline
func (c *cart) total() {
	for i := 0; i < 100000; i++ {
		c.sum = step(c.sum)
	}
}

func main() {
	ms, _ := strconv.Atoi(os.Args[1])
	var c cart
	for start := time.Now(); time.Since(start) < time.Duration(ms)*time.Millisecond; {
		c.total()
	}
}
