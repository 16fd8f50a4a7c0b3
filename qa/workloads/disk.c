/* Moves three times as many bytes in move_long() as in move_short().
 *
 *   disk read|direct|buffered|mapped|scattered|sync FILE MEGABYTES [KILOBYTES_AT_A_TIME]
 *
 * It prints each one's bytes, and the microseconds that all the calls took. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline, noipa))

static const char *shape;
static char *block, *mapped;
static size_t block_bytes = 64 << 10, moved[2];
static off_t offset;
static int fd;

static int is(const char *name)
{
    return strcmp(shape, name) == 0;
}

static uint64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void move(int is_long)
{
    for (int i = 0; i < (is_long ? 3 : 1); i++) {
        if (mapped)
            memset(mapped + offset, 1, block_bytes);
        else if ((is("read") ? pread(fd, block, block_bytes, offset)
                             : pwrite(fd, block, block_bytes, offset)) != (ssize_t)block_bytes)
            exit(1);
        offset += block_bytes * (is("scattered") ? 4 : 1);
        moved[is_long] += block_bytes;
    }
}

VISIBLE static void move_long(void)
{
    move(1);
}

VISIBLE static void move_short(void)
{
    move(0);
}

VISIBLE static void commit(void)
{
    if (fsync(fd) < 0)
        exit(1);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    shape = argv[1];
    size_t bytes = (size_t)atoi(argv[3]) << 20;
    block_bytes = argc > 4 ? (size_t)atoi(argv[4]) << 10 : block_bytes;
    block = memset(aligned_alloc(4096, block_bytes), 1, block_bytes);
    fd = open(argv[2], O_RDWR | O_CREAT | (is("read") || is("direct") ? O_DIRECT : 0), 0666);
    if (fd < 0 || (is("mapped") && ftruncate(fd, bytes) < 0))
        return 1;
    if (is("mapped"))
        mapped = mmap(NULL, bytes, PROT_WRITE, MAP_SHARED, fd, 0);
    FILE *gate = getenv("GATE") ? fopen(getenv("GATE"), "r") : NULL;
    if (gate)
        fgetc(gate);
    uint64_t began = now_us();
    while (moved[0] + moved[1] < bytes) {
        move_long();
        move_short();
        if (is("sync"))
            commit();
    }
    printf("long %zu\nshort %zu\nbytes %zu\ntook %lu\n", moved[1], moved[0], moved[0] + moved[1],
           now_us() - began);
    return 0;
}
