#include "berth/os/private.h"

#include <sys/stat.h>

#include "berth/os/log.h"

#define OTHERS (S_IRWXG | S_IRWXO)
#define RIGHTS (S_IRWXU | OTHERS)

static void take_away(const char *path, mode_t rights, const char *danger)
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
    take_away(path, OTHERS, "open");
}

void private_repair_writers(const char *path)
{
    take_away(path, S_IWGRP | S_IWOTH, "change");
}

void private_check_folder(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0 && status.st_mode & (S_IWGRP | S_IWOTH))
        log_event(LOG_WARNING, NO_FIELDS,
                  "other accounts can replace the keys in %s; `chmod 700` that folder", path);
}
