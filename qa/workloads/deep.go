// One goroutine spins under 200 KB of frames, and another under none.
package main

var turns int

//go:noinline
func spin() {
	for {
		turns++
	}
}

//go:noinline
func descend(levels int) byte {
	var room [1000]byte
	room[levels] = 1
	if levels == 0 {
		spin()
	}
	return descend(levels-1) + room[turns%len(room)]
}

func main() {
	go spin()
	descend(200)
}
