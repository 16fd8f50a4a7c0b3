/* The table that `top` shows, and the keys that change it. */
#pragma once

#include "top/recent_samples.h"
#include "top/screen.h"

struct live_table {
    struct recent_samples recent;
    struct filter *filter; /* borrowed */
    uint64_t refresh_ns;

    char *host, *target;
    ARRAY(char *) notes;
    uint64_t lost;
    struct screen screen;
    uint64_t drawn_ns;
    bool has_begun, has_news, is_paused;
};

void live_table_release(struct live_table *table);
DEFINE_AUTO_VALUE(live_table_release, struct live_table)

/* For when sampling has begun. It takes the terminal the first time. */
void live_table_begin(struct live_table *table, const char *host, const char *target,
                      uint64_t scale);

void live_table_add(struct live_table *table, const struct block *block, const char *job);
void live_table_note(struct live_table *table, const char *note);

/* Reads keys, and draws if it is time. Returns false once the user or the reader has left. */
bool live_table_tick(struct live_table *table);

/* Gives the terminal back, and leaves the last table and the notes on it. */
void live_table_end(struct live_table *table);
