/* Keeps tokens and keys from other accounts. Berth creates such files as private, but a copy, an
 * editor or a `chmod -R` may open them up. A function that repairs a mode logs a warning. */
#ifndef BERTH_OS_PRIVATE_H
#define BERTH_OS_PRIVATE_H

#include "berth/base/arena.h"
#include "berth/base/error.h"

/* Removes all permissions of the group and of others. PATH need not exist. */
void private_repair(const char *path);

/* Removes only the write permission of the group and of others. For a file that holds no secret,
 * but says whom to trust. */
void private_repair_writers(const char *path);

/* For a folder that Berth keeps keys or programs in. If other accounts can write to the folder,
 * removes all their permissions, or fails if it cannot. PATH need not exist. */
int private_close_folder(const char *path, struct error *err);

/* Fails if PATH is there and is another account's. */
int private_require_owner(const char *path, struct error *err);

/* Fails if other accounts can write to a folder above PATH, and so could replace PATH. */
int private_require_parents(struct arena *arena, const char *path, struct error *err);

#endif
