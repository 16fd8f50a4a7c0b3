// Spends its time in main.(*cart).total, with main.step inlined into it: about a millisecond for
// each of its argument's rounds.
package main

import (
	"os"
	"strconv"
)

type cart struct{ sum uint64 }

func step(sum uint64) uint64 {
	return (sum*6364136223846793005 + 1) / (sum>>60 + 3) // the hot line
}

//go:noinline
func (c *cart) total() {
	for i := 0; i < 200000; i++ {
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
