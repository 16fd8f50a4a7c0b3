// As blocks.c, in Go. Built with records.go, it keeps the runtime's records of its allocations.
package main

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

var (
	sink          []byte
	kept          *link
	bytes, leaked int
	steps         int
)

type link struct {
	next *link
	data [248]byte
}

//go:noinline
func temporary(size int) {
	sink = make([]byte, size)
	bytes += size
	for i := 0; i < size; i++ {
		steps += i
	}
}

//go:noinline
func leak(count int) {
	for i := 0; i < count; i++ {
		kept = &link{next: kept}
	}
	bytes += 256 * count
	leaked += 256 * count
}

func often() {
	for i := 0; i < 12; i++ {
		temporary(64)
	}
}

//go:noinline
func seldom() {
	temporary(256)
}

func steady() {
	for i := 0; i < 19; i++ {
		temporary(256)
	}
}

var shapes = map[string]func(){
	"split":  func() { often(); seldom() },
	"steady": steady,
	"same":   func() { steady(); leak(1) },
	"large":  func() { temporary(19 * 32 * 256); leak(32) },
}

func cpuNs() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func main() {
	round := shapes[os.Args[1]]
	ms, _ := strconv.Atoi(os.Args[2])
	if gate, err := os.Open(os.Getenv("GATE")); err == nil {
		gate.Read(make([]byte, 1))
	}
	rounds, began := 0, cpuNs()
	// It goes by CPU time, so that a busy machine does not leave it with too few samples.
	for cpuNs()-began < int64(ms)*1e6 {
		for i := 0; i < 100; i++ {
			round()
		}
		rounds += 100
	}
	fmt.Printf("bytes %d\nleaked %d\nrounds %d\ncpu_ns %d\n", bytes, leaked, rounds, cpuNs()-began)
	if os.Getenv("STAY") != "" {
		time.Sleep(time.Hour)
	}
}
