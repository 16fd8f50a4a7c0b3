/* The route that gives how much of an archive's samples fell in each 20 ms of a range. */
#include "archive/stacks.h"
#include "serve/choice.h"
#include "serve/routes.h"

#include "base/clock.h"
#include "base/spell.h"

#include <math.h>
#include <sys/param.h>

enum {
    MAX_SECONDS = 900
};

struct heat {
    struct window window;
    struct catalog catalog;
    double *weights; /* by second, then tick */
    uint64_t scale;  /* the finest, as in the graph */
    const struct profile_kind *kind;
};

static void heat_release(struct heat *heat)
{
    catalog_release(&heat->catalog);
    free(heat->weights);
}
DEFINE_AUTO_VALUE(heat_release, struct heat)

/* By weight, so that a job that lowered its rate looks no cooler. */
static void add_stack(struct heat *heat, const struct block_stack *stack)
{
    uint64_t time_ns = stack->time_ns;
    struct window window = heat->window;
    if (time_ns < window.start_ns || time_ns >= window.end_ns)
        return;
    double *second = heat->weights + (time_ns - window.start_ns) / NS_PER_SECOND * BLOCK_TICKS;
    unsigned samples = 0;
    for (unsigned tick = 0; tick < BLOCK_TICKS; tick++)
        samples += stack->ticks[tick];
    if (!samples)
        second[time_ns % NS_PER_SECOND / NS_PER_MS / BLOCK_TICK_MS] += stack->weight;
    for (unsigned tick = 0; samples && tick < BLOCK_TICKS; tick++)
        second[tick] += (double)stack->weight * stack->ticks[tick] / samples;
}

static struct error *visit(void *context, const struct listed_job *job, const struct block *block)
{
    struct heat *heat = context;
    ARRAY_EACH (entry, &block->entries) {
        struct block_stack stack = block_stack_of(block, entry, NULL);
        add_stack(heat, &stack);
    }
    heat->scale = heat->scale ? MIN(heat->scale, job->scale) : job->scale;
    heat->kind = heat->kind ? heat->kind : profile_kind_find(job->kind);
    return NULL;
}

static void add_json(struct buffer *out, const struct heat *heat, size_t cells)
{
    struct window window = heat->window;
    buffer_printf(out, "{\"from\":%llu,\"to\":%llu,\"tick\":%d", window.start_ns / NS_PER_MS,
                  window.end_ns / NS_PER_MS, BLOCK_TICK_MS);
    json_add_text(out, "countName", heat->kind ? heat->kind->count_name : "samples");
    buffer_add_text(out, ",\"counts\":[");
    for (size_t i = 0; i < cells; i++) {
        json_separate(out);
        spell_number(out, round(100 * heat->weights[i] / MAX(heat->scale, 1)) / 100);
    }
    buffer_add_text(out, "]}");
}

struct error *answer_heat(struct call *call)
{
    const struct source *source;
    TRY(call_archive(call, &source));
    AUTO(choice_release) struct choice choice = { 0 };
    TRY(choice_read(call, "", &choice));
    choice_keep_no_detail(&choice);
    AUTO(heat_release) struct heat heat = { 0 };
    struct window *window = &choice.selection.window;
    if (window->end_ns - window->start_ns > MAX_SECONDS * NS_PER_SECOND)
        return error_new(ERROR_USAGE, "a heat map needs from and to, at most %d s apart",
                         MAX_SECONDS);
    heat.window = *window = window_in_whole_seconds(*window);
    size_t cells = (window->end_ns - window->start_ns) / NS_PER_SECOND * BLOCK_TICKS;
    heat.weights = xcalloc(cells, sizeof(*heat.weights));

    AUTO(archives_release) struct archives archives = { 0 };
    TRY(archives_open(&source->options, &archives));
    struct stack_reader reader = {
        .selection = choice.selection,
        .catalog = &heat.catalog,
        .visitor = { visit, &heat },
    };
    TRY(stack_reader_read(&reader, &archives));
    AUTO(buffer_release) struct buffer out = { 0 };
    add_json(&out, &heat, cells);
    call_answer_json(call, 200, &out);
    return NULL;
}
