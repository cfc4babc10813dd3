/* Tar archives, compressed with zstd: a job's credential files, and the snapshots that programs
 * other than Berth's upload. An archive that is packed here has no owners and no times, so the same
 * files always give the same bytes. */
#ifndef BERTH_OS_ARCHIVE_H
#define BERTH_OS_ARCHIVE_H

#include "berth/base/text.h"
#include "berth/os/secret_mask.h"

struct archive_member {
    const char *path; /* inside the folder */
    enum {
        MEMBER_FILE,
        MEMBER_FOLDER,
        MEMBER_LINK
    } kind;
    int64_t size;
    bool executable;
    const char *target;             /* of a link */
    bool private;                   /* unpack the file so that only its owner can read it */
    const struct secret_mask *mask; /* masks secrets as the file is read; or NULL */
};

struct archive_members {
    LIST_OF(struct archive_member);
};

/* Packs the MEMBERS of the folder ROOT into FD, and gives the archive's digest. No link is
 * followed, not even a link that has replaced a folder since the listing. */
int archive_pack(struct arena *arena, const char *root, struct archive_members members, int fd,
                 const char **digest, struct error *err);

/* Unpacks FD into the folder ROOT, which must contain no links and none of the archive's files. An
 * archive that would reach outside ROOT, or that passes the limits of a snapshot, is
 * ERROR_INVALID. */
int archive_unpack(struct arena *arena, int fd, const char *root, struct error *err);

/* As archive_unpack(), but a link is ERROR_INVALID. ROOT thus stays free of links, and another
 * archive can be unpacked into it. */
int archive_unpack_without_links(struct arena *arena, int fd, const char *root, struct error *err);

/* Sets a file's time one minute back, as unpacking does. Whatever a job writes later is then newer
 * than the file, even on a file system with coarse times. */
void archive_backdate(const char *path);

/* Whether a link from PATH to TARGET stays inside the folder, provided that all other links pass
 * this test too. TARGET may have ".." only at its start, and not so many that it leaves the
 * folder. */
bool archive_link_stays_inside(const char *path, const char *target);

#endif
