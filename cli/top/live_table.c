#include "top/live_table.h"

#include "common/command.h"
#include "common/terminal_size.h"

#include "analysis/amount.h"
#include "analysis/describe.h"
#include "analysis/top.h"
#include "base/spell.h"
#include "base/text.h"

#include <math.h>
#include <sys/param.h>

enum {
    HEADING_ROWS = 4,
    PLAIN_ROWS = 20,
    MOST_NOTES = 20,
};

void live_table_release(struct live_table *table)
{
    screen_close(&table->screen);
    recent_samples_release(&table->recent);
    free(table->host);
    free(table->target);
    ARRAY_EACH (note, &table->notes)
        free(*note);
    free(table->notes.items);
}

void live_table_begin(struct live_table *table, const char *host, const char *target,
                      uint64_t scale)
{
    string_replace(&table->host, host);
    string_replace(&table->target, target);
    table->recent.scale = scale;
    if (table->has_begun)
        return;
    table->has_begun = true;
    table->recent.first_ns = clock_monotonic_ns();
    screen_open(&table->screen);
    table->drawn_ns = table->screen.is_terminal ? 0 : table->recent.first_ns;
}

void live_table_add(struct live_table *table, const struct block *block, const char *job)
{
    recent_samples_add(&table->recent, block, job, table->host);
    table->has_news = true;
}

void live_table_note(struct live_table *table, const char *note)
{
    bool is_known = !*note || table->notes.count == MOST_NOTES;
    ARRAY_EACH (known, &table->notes)
        is_known |= text_equal(*known, note);
    if (!is_known)
        *ARRAY_PUSH(&table->notes) = xstrdup(note);
}

static void add_heading(const struct live_table *table, const struct profile *profile,
                        struct buffer *line)
{
    const struct recent_samples *recent = &table->recent;
    double seconds =
        (double)MIN(recent->span_ns, clock_monotonic_ns() - recent->first_ns) / NS_PER_SECOND;
    buffer_printf(line, "%s · %s · %s · last %.0f s · ", table->host, table->target,
                  recent->request->kind->name, fmax(1, floor(seconds)));
    spell_grouped(line, profile->info.quality.samples);
    buffer_add_text(line,
                    describe_has_too_few(profile) ? " samples, too few to trust" : " samples");
    if (table->lost) {
        buffer_add_text(line, " · ");
        spell_grouped(line, table->lost);
        buffer_add_text(line, " lost so far");
    }
}

static void add_page(struct live_table *table, size_t rows, struct buffer *page)
{
    static const char *const frames[] = {
        [VIEW_MIXED] = "mixed", [VIEW_NATIVE] = "native", [VIEW_SCRIPT] = "script"
    };
    AUTO(profile_free) struct profile *profile = recent_samples_profile(&table->recent);
    filter_apply(table->filter, profile);
    AUTO(buffer_release) struct buffer line = { 0 };
    add_heading(table, profile, &line);
    text_add_printable(page, buffer_text(&line));
    buffer_add_char(page, '\n');
    if (table->screen.is_terminal) {
        buffer_printf(page, "q quit   space %s   f frames (%s)\n",
                      table->is_paused ? "go on (PAUSED)" : "pause",
                      frames[table->filter->view.frames]);
        text_add_printable(page,
                           table->notes.count ? table->notes.items[table->notes.count - 1] : "");
        buffer_add_char(page, '\n');
    }
    size_t size = page->size;
    top_add_table(profile, rows, page);
    bool is_early = clock_monotonic_ns() < table->recent.first_ns + 3 * NS_PER_SECOND;
    if (page->size == size)
        buffer_add_text(
            page, is_early                        ? "No samples yet.\n"
                  : profile->info.quality.samples ? "The filters leave no samples.\n"
                  : table->recent.request->kind == profile_kinds
                      ? "No samples: the target is idle. kind=offcpu shows what it waits for.\n"
                      : "No samples.\n");
}

static void draw(struct live_table *table)
{
    AUTO(buffer_release) struct buffer page = { 0 };
    size_t rows = MAX(terminal_size().ws_row, HEADING_ROWS + 1) - HEADING_ROWS;
    add_page(table, table->screen.is_terminal ? rows : PLAIN_ROWS, &page);
    screen_draw(&table->screen, buffer_text(&page));
    table->drawn_ns = clock_monotonic_ns();
    table->has_news = false;
}

bool live_table_tick(struct live_table *table)
{
    bool was_changed = false;
    for (char key; (key = screen_key(&table->screen));) {
        if (key == 'q' || key == 'Q')
            return false;
        table->is_paused ^= key == ' ';
        if (key == 'f')
            table->filter->view.frames = (table->filter->view.frames + 1) % (VIEW_SCRIPT + 1);
        was_changed |= key == ' ' || key == 'f';
    }
    /* Samples come once a second, and a page is best drawn just after them. */
    uint64_t age_ns = clock_monotonic_ns() - table->drawn_ns;
    bool is_due = table->has_news ? age_ns + NS_PER_SECOND / 2 >= table->refresh_ns
                                  : age_ns >= table->refresh_ns + NS_PER_SECOND / 2;
    if (table->has_begun && (was_changed || (is_due && !table->is_paused)))
        draw(table);
    return !ferror(stdout);
}

void live_table_end(struct live_table *table)
{
    bool was_terminal = table->screen.is_terminal;
    screen_close(&table->screen);
    if (table->has_begun && (was_terminal || table->has_news))
        draw(table);
    ARRAY_EACH (note, &table->notes)
        command_say("%s", *note);
}
