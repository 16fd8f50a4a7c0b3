/* Fuzz targets. Each registers itself, and all are linked into one program: with libFuzzer by
 * `make fuzz`, and with cases.c for the tests. A target never acts outside its own process. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

struct fuzz_target {
    const char *name;
    /* Returns whether the input was good enough to get all the way, as some seed must be. */
    bool (*run)(struct cursor input);
    /* Optional: calls fuzz_seed(). `arguments` are from qa/fuzz/seeds.sh, and end with NULL. */
    void (*seed)(char **arguments);
    const char *variant; /* for targets that share `run` */
    /* The input is full of offsets, so mutations keep its bytes where they are. */
    bool in_place;
    struct fuzz_target *next;
};

extern struct fuzz_target *fuzz_targets;
extern const struct fuzz_target *fuzz_chosen;

#define FUZZ_TARGET(id, ...)                                                                       \
    __attribute__((constructor)) static void register_##id(void)                                   \
    {                                                                                              \
        static struct fuzz_target target = { #id, __VA_ARGS__ };                                   \
        target.next = fuzz_targets;                                                                \
        fuzz_targets = &target;                                                                    \
    }

/* Ends the process if there is none of that name. */
void fuzz_choose(const char *name);
/* Runs the chosen target, which must leave no more descriptors open than it found. */
bool fuzz_run(const void *data, size_t size);

/* Writes a file in seeds/. */
void fuzz_seed(const void *data, size_t size);
void fuzz_seed_text(const char *text);

__attribute__((noreturn)) void fuzz_fail(const char *file, int line, const char *what);

#define HOLDS(invariant) ((invariant) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #invariant))
/* For a call that returns NULL or what is wrong. */
#define HOLDS_NO(flaw)                                                                             \
    do {                                                                                           \
        const char *flaw_ = (flaw);                                                                \
        if (flaw_)                                                                                 \
            fuzz_fail(__FILE__, __LINE__, flaw_);                                                  \
    } while (0)
#define SUCCEEDS(call)                                                                             \
    do {                                                                                           \
        const struct error *err_ = (call);                                                         \
        if (err_)                                                                                  \
            fuzz_fail(__FILE__, __LINE__, err_->message);                                          \
    } while (0)

/* Whether there was an error, which must be a proper one. Frees it. */
bool fuzz_refused(struct error *err);

/* What is left of the input, up to any NUL, for the caller to free. */
char *fuzz_text(struct cursor input);

/* A file in memory. */
struct fuzz_file {
    int fd;
    char path[32];
};

struct fuzz_file fuzz_file_of(struct cursor contents);
void fuzz_file_release(struct fuzz_file *file);
DEFINE_AUTO_VALUE(fuzz_file_release, struct fuzz_file)

/* Writes what is left of `contents` to a file of the working directory. */
void fuzz_write(const char *name, struct cursor contents);
