/* Generates code as a JIT does, and announces it in a perf map or, given "dump", in a jitdump. Each
 * step takes the same CPU time: `early`, then `late` elsewhere, then `reused` over `early`.
 * Given "silent", it runs one short step and announces nothing. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    CODE_ADDRESS = 0x10000000,
};

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static FILE *out;
static int as_dump;
static clock_t step_time = CLOCKS_PER_SEC * 6 / 10;

static void open_output(void)
{
    char path[64];
    snprintf(path, sizeof(path), as_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    out = fopen(path, "w+");
    if (!out)
        exit(1);
    puts(path);
    if (!as_dump)
        return;
    const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
    fwrite(header, sizeof(header), 1, out);
    fflush(out);
    /* Profilers learn of the file by this mapping. */
    if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED)
        exit(1);
}

static void announce(const uint8_t *code, const char *name)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const struct {
        uint32_t type, bytes;
        uint64_t time_ns;
        uint32_t pid, tid;
        uint64_t address, code_address, code_bytes, serial;
    } load = { .bytes = sizeof(load) + strlen(name) + 1 + sizeof(loop),
               .time_ns = now.tv_sec * 1000000000ULL + now.tv_nsec,
               .pid = getpid(),
               .tid = getpid(),
               .address = (uintptr_t)code,
               .code_address = (uintptr_t)code,
               .code_bytes = sizeof(loop) };
    if (as_dump) {
        fwrite(&load, sizeof(load), 1, out);
        fwrite(name, strlen(name) + 1, 1, out);
        fwrite(loop, sizeof(loop), 1, out);
    } else {
        fprintf(out, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), name);
    }
    fflush(out);
}

static void generate_and_run(uint8_t *code, const char *name)
{
    memcpy(code, loop, sizeof(loop));
    if (name)
        announce(code, name);
    for (clock_t end = clock() + step_time; clock() < end;)
        ((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
    as_dump = argc > 1 && strcmp(argv[1], "dump") == 0;
    uint8_t *memory = mmap((void *)CODE_ADDRESS, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    if (argc > 1 && strcmp(argv[1], "silent") == 0) {
        step_time /= 4;
        generate_and_run(memory, NULL);
        return 0;
    }
    open_output();
    generate_and_run(memory, "early");
    generate_and_run(memory + 256, "late");
    generate_and_run(memory, "reused");
    return 0;
}
