/* Allocation that cannot fail, and growable arrays.
 *
 * Running out of memory ends the process with EXIT_NO_MEMORY. Each job has processes of its own
 * and the agent's memory is bounded, so that costs one job. Sizes that come from input must be
 * held against a limit before they reach these functions. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

enum {
    EXIT_NO_MEMORY = 71,
    HUGE_PAGE_BYTES = 2 << 20,
};

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

__attribute__((noreturn)) void out_of_memory(void);
ALLOCATES void *xmalloc(size_t size);
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xreallocarray(void *old, size_t count, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES char *xstrndup(const char *text, size_t length);
ALLOCATES __attribute__((format(printf, 1, 2))) char *xasprintf(const char *format, ...);
ALLOCATES __attribute__((format(printf, 1, 0))) char *xvasprintf(const char *format, va_list args);

/* Puts the next megabytes of the heap in huge pages, if the system has them. It is for a
 * short-lived process that is about to fill large hash tables, and spares it a seventh of its time.
 */
void memory_expect_large_tables(void);

/* Frees *slot and puts a copy of `text` there, or NULL for NULL. */
void string_replace(char **slot, const char *text);

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

/* A growable array; all zeros is empty. Release it with free(array.items). */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Appends an uninitialised element and yields its address. Earlier addresses may move. */
#define ARRAY_PUSH(array)                                                                          \
    ({                                                                                             \
        __typeof__(array) array_ = (array);                                                        \
        if (!array_->items || array_->count == array_->capacity) {                                 \
            array_->capacity = array_->capacity ? array_->capacity * 2 : 8;                        \
            array_->items =                                                                        \
                xreallocarray(array_->items, array_->capacity, sizeof(*array_->items));            \
        }                                                                                          \
        &array_->items[array_->count++];                                                           \
    })

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared */
#define ARRAY_EACH(item, array)                                                                    \
    for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A hint that these bytes will soon be read. It never faults. */
static inline void memory_prefetch(const void *start, size_t size)
{
    const size_t cache_line_bytes = 64;
    for (size_t at = 0; at < size; at += cache_line_bytes)
        __builtin_prefetch((const char *)start + at);
}
