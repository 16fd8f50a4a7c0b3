#include "common/token_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <fcntl.h>

enum {
    MAX_TOKEN_FILE_BYTES = 4096
};

struct error *token_file_read(const char *path, char **out)
{
    AUTO(buffer_release) struct buffer file = { 0 };
    TRY(file_read(AT_FDCWD, path, MAX_TOKEN_FILE_BYTES, &file));
    while (file.size && isspace((unsigned char)file.data[file.size - 1]))
        file.size--;
    const char *token = buffer_text(&file), *mark = "\xef\xbb\xbf";
    bool is_text = strlen(token) == file.size;
    token += text_starts_with(token, mark) ? strlen(mark) : 0;
    token += strspn(token, " \t\r\n");
    if (!is_text || !*token || strpbrk(token, "\r\n"))
        return error_new(ERROR_MALFORMED, "%s should hold a token on one line of ASCII text", path);
    *out = xstrdup(token);
    return NULL;
}
