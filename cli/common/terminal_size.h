#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

/* Of standard output. What is no terminal has 24 rows of 80 columns. */
static inline struct winsize terminal_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_row || !size.ws_col)
        return (struct winsize){ .ws_row = 24, .ws_col = 80 };
    return size;
}
