// As the shape `family` of blocks.c, with new and delete: 8,000 bytes, of which 2,000 are kept.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <unistd.h>

struct plain {
    char bytes[2000];
};

struct alignas(64) aligned {
    char bytes[1024];
};

static void *volatile sink;

__attribute__((noipa)) static void family()
{
    delete static_cast<plain *>(sink = new plain);
    delete static_cast<aligned *>(sink = new aligned);
    delete[] static_cast<char *>(sink = new (std::nothrow) char[2976]);
    sink = new plain;
}

int main()
{
    std::fgetc(std::fopen(std::getenv("GATE"), "r"));
    family();
    std::puts("calls 4\nbytes 8000\nleaked 2000\ncpu_ns 0");
    std::fflush(stdout);
    pause();
}
