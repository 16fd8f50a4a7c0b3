// Go calls C, which calls Go, twice over. A thread that C started calls Go too.
package main

/*
#include <pthread.h>

extern void middleCallback(void);
extern void innerCallback(void);
extern void threadCallback(void);
static volatile long calls;

#define FRAME static __attribute__((noinline, noclone))
FRAME void c_outer(void) { middleCallback(); calls++; }
FRAME void c_inner(void) { innerCallback(); calls++; }
FRAME void c_leaf(void) { for (int i = 0; i < 3000000; i++) calls++; }
FRAME void *c_thread(void *unused) { threadCallback(); return unused; }

static void run_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, c_thread, NULL);
	pthread_join(thread, NULL);
}
*/
import "C"

var sum int

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sum += i
	}
}

//export middleCallback
func middleCallback() { C.c_inner() }

//export innerCallback
func innerCallback() {
	spin()
	C.c_leaf()
}

//export threadCallback
func threadCallback() { spin() }

func main() {
	for {
		C.c_outer()
		C.run_thread()
	}
}
