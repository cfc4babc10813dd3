#include "berth/os/private.h"

#include <errno.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"

#define OTHERS (S_IRWXG | S_IRWXO)
#define WRITERS (S_IWGRP | S_IWOTH)
#define RIGHTS (S_IRWXU | OTHERS)

static void remove_rights(const char *path, mode_t rights, const char *danger)
{
    struct stat status;

    if (stat(path, &status) < 0 || !(status.st_mode & rights))
        return;
    unsigned mode = status.st_mode & RIGHTS & ~rights;

    if (chmod(path, mode) == 0)
        log_event(LOG_WARNING, NO_FIELDS, "other accounts could %s %s, so its mode is now %o",
                  danger, path, mode);
    else
        log_event(LOG_WARNING, NO_FIELDS, "other accounts can %s %s; its owner must `chmod %o` it",
                  danger, path, mode);
}

void private_repair(const char *path)
{
    remove_rights(path, OTHERS, "open");
}

void private_repair_writers(const char *path)
{
    remove_rights(path, WRITERS, "change");
}

/* A sticky folder, such as /tmp, is meant to be shared, so it is not changed. */
int private_close_folder(const char *path, struct error *err)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return errno == ENOENT ? 0 : fail_errno(err, "cannot look at %s", path);
    if (!(status.st_mode & WRITERS))
        return 0;
    if (status.st_mode & S_ISVTX || chmod(path, status.st_mode & (S_IRWXU | S_ISGID)) < 0
        || stat(path, &status) < 0 || status.st_mode & WRITERS)
        return fail(err, ERROR_FORBIDDEN,
                    "other accounts can write to %s; use a folder that is yours alone", path);
    log_event(LOG_WARNING, NO_FIELDS, "other accounts could write to %s, so its mode is now 700",
              path);
    return 0;
}

int private_require_owner(const char *path, struct error *err)
{
    struct stat status;

    if (stat(path, &status) == 0 && status.st_uid != geteuid())
        return fail(err, ERROR_FORBIDDEN,
                    "%s belongs to another account, which can change it; move it away, or use "
                    "another folder",
                    path);
    return 0;
}

/* Whether ID is a group with only this account in it. Many systems give each account such a group,
 * and make files writable by the group by default. */
static bool is_own_group(struct arena *arena, gid_t id)
{
    struct group group, *found = NULL;
    char room[4 * KIB];

    return id == getegid() && getgrgid_r(id, &group, room, sizeof room, &found) == 0 && found
           && !group.gr_mem[0] && text_equal(group.gr_name, process_account(arena));
}

/* A sticky folder is safe: other accounts can add names to it, but cannot remove ours. */
static int require_closed_parents(struct arena *arena, const char *path, struct error *err)
{
    const char *parent = path_parent(arena, path);
    struct stat status;

    if (text_equal(parent, path))
        return 0;
    if (stat(parent, &status) == 0 && !(status.st_mode & S_ISVTX)
        && (status.st_mode & S_IWOTH
            || (status.st_mode & S_IWGRP && !is_own_group(arena, status.st_gid))))
        return fail(err, ERROR_FORBIDDEN,
                    "other accounts can write to %s, and so replace what runs below it; have its "
                    "owner run `chmod +t` or `chmod go-w` on it, or use another folder",
                    parent);
    return require_closed_parents(arena, parent, err);
}

int private_require_parents(struct arena *arena, const char *path, struct error *err)
{
    const char *real = text_or(path_real(arena, path), path);

    if (require_closed_parents(arena, path, err) < 0)
        return -1;
    return text_equal(real, path) ? 0 : require_closed_parents(arena, real, err);
}
