// Parks as many goroutines as it is told: three quarters on a channel, and the rest on a mutex. It
// writes the file `ready` once all have begun.
package main

import (
	"os"
	"strconv"
	"sync"
	"time"
)

var (
	replies = make(chan int)
	ledger  sync.Mutex
	begun   sync.WaitGroup
)

//go:noinline
func awaitReply() { <-replies }

//go:noinline
func handle() {
	begun.Done()
	awaitReply()
}

//go:noinline
func post() {
	begun.Done()
	ledger.Lock()
}

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	ledger.Lock()
	begun.Add(count)
	for i := 0; i < count; i++ {
		if i%4 == 0 {
			go post()
		} else {
			go handle()
		}
	}
	begun.Wait()
	if err := os.WriteFile("ready", nil, 0o644); err != nil {
		panic(err)
	}
	time.Sleep(time.Hour)
}
