/* A process's own command line, which every user can read in /proc. */
#pragma once

/* Erases the words of main()'s `argv` that follow the first `shown` from what ps shows, and points
 * `argv` at copies of them, which last as long as the process. */
void command_line_hide(char **argv, int shown);
