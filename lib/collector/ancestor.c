#include "collector/ancestor.h"

#include "base/file.h"
#include "os/capability.h"
#include "os/packet.h"
#include "os/restrictions.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

struct question {
    pid_t tid;
    int wants_memory;
};

struct answer {
    int failure; /* an errno, or 0 */
    char text[256];
};

static bool ask(struct question question, struct answer *answer, struct packet_fds *fds)
{
    int refusal = errno;
    bool answered = (refusal == EACCES || refusal == EPERM) &&
                    packet_send(STDIN_FILENO, &question, sizeof(question), NULL) &&
                    packet_receive(STDIN_FILENO, answer, sizeof(*answer), fds) == sizeof(*answer);
    errno = answered ? answer->failure : refusal;
    return answered && !answer->failure;
}

int ancestor_open_memory(pid_t tid)
{
    struct answer answer;
    struct packet_fds fds;
    return ask((struct question){ tid, true }, &answer, &fds) ? fds.items[0] : -1;
}

ssize_t ancestor_read_syscall(pid_t tid, char *out, size_t size)
{
    struct answer answer;
    struct packet_fds fds;
    if (!ask((struct question){ tid, false }, &answer, &fds))
        return -1;
    snprintf(out, size, "%s", answer.text);
    return (ssize_t)strlen(out);
}

bool ancestor_is_needed(void)
{
    return restriction_yama() == YAMA_DESCENDANTS && geteuid() && !capabilities_get().effective;
}

bool ancestor_answer(int socket)
{
    struct question question;
    struct packet_fds fds;
    if (packet_receive(socket, &question, sizeof(question), &fds) != sizeof(question))
        return false;
    packet_fds_close(&fds);
    char path[40];
    snprintf(path, sizeof(path), "/proc/%d/%s", question.tid,
             question.wants_memory ? "mem" : "syscall");
    struct answer answer = { 0 };
    AUTO(close)
    int memory = question.wants_memory ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (question.wants_memory ? memory < 0
                              : !file_read_text(AT_FDCWD, path, answer.text, sizeof(answer.text)))
        answer.failure = errno;
    fds = (struct packet_fds){ memory >= 0, { memory } };
    return packet_send(socket, &answer, sizeof(answer), &fds);
}
