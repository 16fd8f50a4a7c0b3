#include "kinds/disk/dirty_pages.h"

#include "base/clock.h"
#include "targets/process_access.h"

#include <math.h>
#include <sys/param.h>

enum {
    QUIET_MS = 100,     /* after which no next folio is waited for */
    MOST_CHECKS = 8,    /* of /proc, at one time */
    MOST_WAITING = 512, /* samples of a thread, while the first check of its guesses is awaited */
    FORGET_SECONDS = 5,
};

struct dirty_sample {
    uint32_t kept;
    uint64_t time_ns;
    struct dirtied folios;
    double guess; /* 0 until the next one has come */
};

struct dirtier {
    pid_t pid;
    ARRAY(struct dirty_sample) samples;
    uint64_t active_ns;
    double last_guess;
    /* Since /proc was last read, which gave `written`; 0 if it has not been. */
    uint64_t written;
    double folios, guessed;
    bool wrote_otherwise;
};

static void dirtier_free(struct dirtier *thread)
{
    free(thread->samples.items);
    free(thread);
}

void dirty_pages_release(struct dirty_pages *pages)
{
    MAP_EACH (entry, &pages->threads)
        dirtier_free(entry->value.pointer);
    map_release(&pages->threads);
}

static void guess_last(struct dirtier *thread, const struct dirtied *next)
{
    struct dirty_sample *last =
        thread->samples.count ? &thread->samples.items[thread->samples.count - 1] : NULL;
    if (!last || last->guess > 0)
        return;
    last->guess = folio_guess_pages(&last->folios, next, thread->last_guess);
    thread->last_guess = next && next->inode == last->folios.inode ? last->guess : 0;
    thread->folios += (double)last->folios.stands_for;
    thread->guessed += (double)last->folios.stands_for * last->guess;
}

void dirty_pages_add(struct dirty_pages *pages, struct sample *sample, struct dirtied folios)
{
    struct dirtier *thread = map_pointer(&pages->threads, sample->tid);
    if (!thread)
        map_set_pointer(&pages->threads, sample->tid, thread = xcalloc(1, sizeof(*thread)));
    guess_last(thread, &folios);
    thread->pid = sample->pid;
    thread->active_ns = sample->time_ns;
    *ARRAY_PUSH(&thread->samples) =
        (struct dirty_sample){ drainer_keep(&pages->sampler->drainer, sample), sample->time_ns,
                               folios, 0 };
}

void dirty_pages_note_other_write(struct dirty_pages *pages, pid_t tid)
{
    struct dirtier *thread = map_pointer(&pages->threads, tid);
    if (thread)
        thread->wrote_otherwise = true;
}

static uint64_t read_written(pid_t pid, pid_t tid)
{
    static const char label[] = "\nwrite_bytes: ";
    char text[512];
    const char *line =
        process_read(pid, tid, PROC_IO, text, sizeof(text)) > 0 ? strstr(text, label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static void check_guesses(struct dirty_pages *pages, pid_t tid, struct dirtier *thread)
{
    uint64_t written = read_written(thread->pid, tid);
    if (thread->written && written > thread->written && !thread->wrote_otherwise)
        folio_belief_check(&pages->belief, thread->folios, thread->guessed,
                           (double)(written - thread->written) / getpagesize());
    thread->written = written;
    thread->folios = thread->guessed = 0;
    thread->wrote_otherwise = false;
}

static void charge_guessed(struct dirty_pages *pages, struct dirtier *thread)
{
    struct drainer *drainer = &pages->sampler->drainer;
    size_t kept = 0;
    ARRAY_EACH (sample, &thread->samples) {
        if (sample->guess <= 0) {
            thread->samples.items[kept++] = *sample;
            continue;
        }
        uint64_t bytes = llround(folio_belief_pages(&pages->belief, sample->guess) *
                                 (double)sample->folios.stands_for * getpagesize());
        pages->bytes += bytes;
        drainer_charge(drainer,
                       (struct feed_charge){ sample->kept, CHARGE_BUFFERED, sample->time_ns,
                                             sample->time_ns, .weight = bytes, .count = 1 });
        drainer_discard(drainer, sample->kept);
    }
    thread->samples.count = kept;
}

void dirty_pages_charge(struct dirty_pages *pages, uint64_t now, bool is_last)
{
    pid_list idle = { 0 };
    size_t checks = 0;
    MAP_EACH (entry, &pages->threads) {
        struct dirtier *thread = entry->value.pointer;
        bool is_quiet = is_last || thread->active_ns + QUIET_MS * NS_PER_MS < now;
        if (is_quiet)
            guess_last(thread, NULL);
        if ((thread->guessed > thread->folios || thread->written) && thread->folios > 0 &&
            checks++ < MOST_CHECKS)
            check_guesses(pages, (pid_t)entry->key, thread);
        bool awaits_check = thread->written && pages->belief.guessed <= 0 && !is_quiet &&
                            thread->samples.count < MOST_WAITING;
        if (!awaits_check)
            charge_guessed(pages, thread);
        if (thread->active_ns + FORGET_SECONDS * NS_PER_SECOND < now)
            *ARRAY_PUSH(&idle) = (pid_t)entry->key;
    }
    ARRAY_EACH (tid, &idle)
        dirtier_free(map_remove(&pages->threads, *tid));
    free(idle.items);
}
