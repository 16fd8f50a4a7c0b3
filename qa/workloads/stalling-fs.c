/* stalling-fs DIRECTORY GATE MOUNT_POINT: shows a directory through FUSE. While the file GATE
 * exists it takes requests and answers none, so that not even SIGKILL frees their callers. */
#define FUSE_USE_VERSION 31
#define _GNU_SOURCE

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <unistd.h>

static int top;
static const char *gate;

/* Every operation begins here. */
static const char *reach(const char *path)
{
    while (access(gate, F_OK) == 0)
        usleep(10000);
    return path && path[1] ? path + 1 : ".";
}

static int outcome(long result)
{
    return result < 0 ? -errno : (int)result;
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
    config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
    config->use_ino = config->kernel_cache = 1;
    return NULL;
}

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
    return outcome(fstatat(top, reach(path), status, AT_SYMLINK_NOFOLLOW));
}

static int on_readdir(const char *path, void *out, fuse_fill_dir_t add, off_t offset,
                      struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    DIR *dir = fdopendir(openat(top, reach(path), O_RDONLY));
    if (!dir)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(dir));)
        add(out, entry->d_name, NULL, 0, 0);
    return outcome(closedir(dir));
}

static int on_chown(const char *path, uid_t uid, gid_t gid, struct fuse_file_info *file)
{
    return outcome(fchownat(top, reach(path), uid, gid, AT_SYMLINK_NOFOLLOW));
}

static int give_to_caller(const char *path)
{
    return on_chown(path, fuse_get_context()->uid, fuse_get_context()->gid, NULL);
}

static int on_mkdir(const char *path, mode_t mode)
{
    return outcome(mkdirat(top, reach(path), mode)) ?: give_to_caller(path);
}

static int on_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
    int fd = openat(top, reach(path), file->flags, mode);
    file->fh = fd;
    return fd < 0 ? -errno : give_to_caller(path);
}

static int on_open(const char *path, struct fuse_file_info *file)
{
    int fd = openat(top, reach(path), file->flags & O_ACCMODE);
    file->fh = fd;
    return fd < 0 ? -errno : 0;
}

static int on_read(const char *path, char *out, size_t size, off_t at, struct fuse_file_info *file)
{
    reach(path);
    return outcome(pread((int)file->fh, out, size, at));
}

static int on_write(const char *path, const char *bytes, size_t size, off_t at,
                    struct fuse_file_info *file)
{
    reach(path);
    return outcome(pwrite((int)file->fh, bytes, size, at));
}

static int on_flush(const char *path, struct fuse_file_info *file)
{
    reach(path);
    return 0;
}

static int on_release(const char *path, struct fuse_file_info *file)
{
    return outcome(close((int)file->fh));
}

static int on_chmod(const char *path, mode_t mode, struct fuse_file_info *file)
{
    return outcome(fchmodat(top, reach(path), mode, 0));
}

static int on_unlink(const char *path)
{
    return outcome(unlinkat(top, reach(path), 0));
}

static int on_rename(const char *from, const char *to, unsigned flags)
{
    return outcome(renameat2(top, reach(from), top, reach(to), flags));
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {
        .init = on_init,
        .getattr = on_getattr,
        .readdir = on_readdir,
        .mkdir = on_mkdir,
        .create = on_create,
        .open = on_open,
        .read = on_read,
        .write = on_write,
        .flush = on_flush,
        .release = on_release,
        .chmod = on_chmod,
        .chown = on_chown,
        .unlink = on_unlink,
        .rename = on_rename,
    };
    if (argc != 4)
        return 2;
    top = open(argv[1], O_RDONLY | O_DIRECTORY);
    gate = argv[2];
    umask(0);
    char *words[] = {
        argv[0], "-f", "-o", "allow_other,default_permissions,max_threads=200,max_idle_threads=200",
        argv[3], NULL
    };
    return fuse_main(5, words, &operations, NULL);
}
