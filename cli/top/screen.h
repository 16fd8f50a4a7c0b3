/* A page that is drawn again and again. What is no terminal gets one page after another. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <termios.h>

struct screen {
    bool is_terminal, takes_keys;
    struct termios before;
};

void screen_open(struct screen *screen);

/* Gives the terminal back as it was. It may be called twice. */
void screen_close(struct screen *screen);

/* The page is lines that are safe for a terminal. What does not fit is cut off. */
void screen_draw(const struct screen *screen, const char *page);

/* The next key that was pressed, or 0. Never blocks. */
char screen_key(const struct screen *screen);
