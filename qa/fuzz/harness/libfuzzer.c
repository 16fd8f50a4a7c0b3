/* What libFuzzer calls. $FUZZ_TARGET names the target. */
#include "fuzz/harness/fuzz.h"

#include <sys/param.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    fuzz_choose(getenv("FUZZ_TARGET"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_run(data, size);
    return 0;
}

enum {
    WORD_BYTES = 8,
    WINDOW_BYTES = 32
};

/* Half of the places are near the end, where inputs have what is read last. */
static size_t choose_place(size_t size, unsigned *seed)
{
    size_t span = rand_r(seed) % 2 ? size : (size_t)256 << rand_r(seed) % 8;
    return size - 1 - rand_r(seed) % MIN(span, size);
}

static void mutate_in_place(uint8_t *data, size_t size, unsigned *seed)
{
    static const uint64_t extremes[] = { 0, UINT64_MAX, INT64_MAX, INT32_MAX, 1ULL << 31, 1 << 16 };
    size_t at = choose_place(size - WINDOW_BYTES, seed), aligned = at - at % WORD_BYTES;
    switch (rand_r(seed) % 4) {
    case 0: /* a pointer that is copied makes cycles, and objects of the wrong type */
        memmove(data + aligned, data + (choose_place(size - WORD_BYTES, seed) & -WORD_BYTES),
                WORD_BYTES);
        break;
    case 1:
        memcpy(data + at - at % 4, &extremes[rand_r(seed) % COUNT_OF(extremes)],
               4 << rand_r(seed) % 2);
        break;
    default:
        LLVMFuzzerMutate(data + at, WINDOW_BYTES, WINDOW_BYTES);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (!fuzz_chosen->in_place || size <= WINDOW_BYTES)
        return LLVMFuzzerMutate(data, size, max_size);
    for (int count = 1 << rand_r(&seed) % 4; count--;)
        mutate_in_place(data, size, &seed);
    return size;
}
