#include "attempt/news.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/wire/protocol.h"

const char *news_folder(struct arena *arena, const struct agent *agent)
{
    const char *owner = text_format(arena, "%s %s", agent->identity.cluster, agent->dir);

    return text_format(arena, "%s/news/%.8s", agent->profile.work_dir,
                       digest_of(arena, bytes_of(owner)));
}

/* Never makes work_dir, whose file system may only be unmounted. */
static bool make_folder(struct arena *arena, const char *folder)
{
    mkdir(path_parent(arena, folder), 0700);
    return mkdir(folder, 0700) == 0;
}

/* This is most of what a waiting agent asks of its file system, so it takes three system calls,
 * where opendir() and readdir() take five. The folder is opened anew each time, since NFS checks
 * its cache only then. What one read does not return stays for the next call. */
bool news_take(struct arena *arena, const char *folder, struct texts *attempt_ids)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[16 * KIB];

    *attempt_ids = (struct texts){ 0 };
    if (fd < 0)
        return errno != ENOENT || !make_folder(arena, folder);
    long size = syscall(SYS_getdents64, fd, entries, sizeof entries);

    for (long at = 0; at < size;) {
        const struct dirent64 *entry = (const struct dirent64 *)(entries + at);

        if (is_hex(entry->d_name, ATTEMPT_ID_LENGTH)) {
            unlinkat(fd, entry->d_name, 0);
            LIST_ADD(arena, *attempt_ids, text_copy(arena, entry->d_name));
        }
        at += entry->d_reclen;
    }
    close(fd);
    return true;
}
