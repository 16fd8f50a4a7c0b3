// A Go program that spends time on its goroutines, in the garbage collector and in the vDSO:
// service SECONDS
package main

import (
	"encoding/json"
	"os"
	"sort"
	"strconv"
	"time"
)

type order struct {
	ID    int
	Items []string
	Taken time.Time
}

//go:noinline
func handle(id int) int {
	placed := order{ID: id}
	for i := 0; i < 20; i++ {
		placed.Items = append(placed.Items, strconv.Itoa(id*7919%(i+3)))
		placed.Taken = time.Now()
	}
	sort.Strings(placed.Items)
	text, _ := json.Marshal(placed)
	var read map[string]interface{}
	json.Unmarshal(text, &read)
	return len(read)
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	results := make(chan int)
	for id, start := 0, time.Now(); time.Since(start).Seconds() < seconds; id++ {
		go func(first int) {
			sum := 0
			for i := 0; i < 50; i++ {
				sum += handle(first + i)
			}
			results <- sum
		}(id)
		<-results
	}
}
