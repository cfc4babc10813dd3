#include "attempt/shelf.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/clock.h"
#include "berth/file.h"
#include "berth/limits.h"
#include "berth/transfer.h"

#define LARGEST (64 * MIB)
#define SLOWEST_MS                                                                                 \
    (10 * SECOND_MS) /* a job that starts at once may hold its GPUs for that long                  \
                      */

const char *shelf_folder(struct arena *arena, const struct agent *agent)
{
    return path_join(arena, agent->profile.work_dir, "shelf");
}

int shelf_open(struct arena *arena, const struct agent *agent, const char *digest)
{
    struct error unheeded; /* it is downloaded again */
    int fd = file_open(arena, path_join(arena, shelf_folder(arena, agent), digest), O_RDONLY, 0,
                       &unheeded);

    return fd >= 0 && file_has_digest(fd, digest) ? fd : -1;
}

void shelf_put(struct arena *arena, const struct agent *agent, const char *digest, const char *path,
               int64_t unpacking_ms)
{
    const char *folder = shelf_folder(arena, agent);
    struct error unheeded;
    struct stat status;

    if (unpacking_ms > SLOWEST_MS || stat(path, &status) < 0 || status.st_size > LARGEST
        || folder_remove(folder, &unheeded) < 0 || folder_make(arena, folder, 0700, &unheeded) < 0
        || rename(path, path_join(arena, folder, digest)) < 0)
        unlink(path);
}
