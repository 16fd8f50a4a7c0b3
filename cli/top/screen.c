#include "top/screen.h"

#include "common/terminal_size.h"

#include "base/text.h"

#include <poll.h>

#define ENTER "\033[?1049h\033[?25l" /* the alternate screen, without a cursor */
#define LEAVE "\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_REST "\033[J"

void screen_open(struct screen *screen)
{
    screen->is_terminal = isatty(STDOUT_FILENO) && !text_equal(getenv("TERM") ?: "dumb", "dumb");
    if (!screen->is_terminal)
        return;
    screen->takes_keys =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &screen->before) == 0;
    struct termios raw = screen->before;
    raw.c_lflag &= ~(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    /* Either would leave the terminal as it is now, and the target being sampled. */
    raw.c_cc[VSUSP] = raw.c_cc[VQUIT] = _POSIX_VDISABLE;
    if (screen->takes_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    fputs(ENTER, stdout);
}

void screen_close(struct screen *screen)
{
    if (screen->takes_keys)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen->before);
    if (screen->is_terminal)
        fputs(LEAVE, stdout);
    fflush(stdout);
    screen->is_terminal = screen->takes_keys = false;
}

void screen_draw(const struct screen *screen, const char *page)
{
    if (!screen->is_terminal) {
        printf("%s\n", page);
        fflush(stdout);
        return;
    }
    struct winsize size = terminal_size();
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out, HOME);
    for (unsigned row = 0; *page && row < size.ws_row; row++) {
        size_t length = strcspn(page, "\n");
        /* Clearing comes first, or it would take the last column of a full line. */
        buffer_add_text(&out, row ? "\n" CLEAR_LINE : CLEAR_LINE);
        buffer_add(&out, page, text_fit(page, length, size.ws_col - 1));
        page += length + (page[length] == '\n');
    }
    buffer_add_text(&out, CLEAR_REST);
    fputs(buffer_text(&out), stdout);
    fflush(stdout);
}

char screen_key(const struct screen *screen)
{
    char key = 0;
    if (!screen->takes_keys || poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) <= 0)
        return 0;
    return read(STDIN_FILENO, &key, 1) == 1 ? key : 0;
}
