#include "attempt/snapshot_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/net/transfer.h"
#include "berth/os/file.h"

#define PLACES 4
#define LARGEST (64 * MIB)
#define SLOWEST_MS (10 * SECOND_MS) /* a job that starts at once holds its GPUs meanwhile */

const char *shelf_folder(struct arena *arena, const struct agent *agent)
{
    return path_join(arena, agent->profile.work_dir, "shelf");
}

int shelf_open(struct arena *arena, const struct agent *agent, const char *digest)
{
    struct error unheeded; /* it is downloaded again */
    int fd = file_open(arena, path_join(arena, shelf_folder(arena, agent), digest), O_RDONLY, 0,
                       &unheeded);

    if (fd < 0 || !file_has_digest(fd, digest))
        return -1;
    futimens(fd, NULL);
    return fd;
}

/* Removes the one that has gone unused for longest, if all places are taken. */
static int make_room(struct arena *arena, const char *folder, struct error *err)
{
    const char *oldest = NULL;
    int64_t oldest_ns = INT64_MAX;
    struct texts names;
    struct stat status;

    if (folder_make(arena, folder, 0700, err) < 0 || folder_list(arena, folder, &names, err) < 0)
        return -1;
    FOR_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        int64_t used_ns = lstat(path, &status) < 0 ? 0
                                                   : status.st_mtim.tv_sec * INT64_C(1000000000)
                                                         + status.st_mtim.tv_nsec;

        oldest = used_ns < oldest_ns ? path : oldest;
        oldest_ns = MIN(used_ns, oldest_ns);
    }
    return names.count < PLACES || !oldest ? 0 : unlink(oldest);
}

void shelf_put(struct arena *arena, const struct agent *agent, const char *digest, const char *path,
               int64_t unpacking_ms)
{
    const char *folder = shelf_folder(arena, agent);
    struct error unheeded;
    struct stat status;

    if (unpacking_ms > SLOWEST_MS || stat(path, &status) < 0 || status.st_size > LARGEST
        || make_room(arena, folder, &unheeded) < 0
        || rename(path, path_join(arena, folder, digest)) < 0)
        unlink(path);
}
