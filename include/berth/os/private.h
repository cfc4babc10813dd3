/* Keeps tokens and keys from other accounts. Berth makes them private, but a copy, an editor or a
 * `chmod -R` may not leave them so. Each of these warns of what it repairs. */
#ifndef BERTH_OS_PRIVATE_H
#define BERTH_OS_PRIVATE_H

#include "berth/base/arena.h"
#include "berth/base/error.h"

/* Takes all rights from others. PATH need not exist. */
void private_repair(const char *path);

/* For a file that holds no secret, but says whom to trust: takes only their right to write. */
void private_repair_writers(const char *path);

/* For a folder that Berth keeps keys or programs in. If others can write to it, it takes all their
 * rights, and fails if it cannot. PATH need not exist. */
int private_close_folder(const char *path, struct error *err);

/* Fails if PATH is there and is another account's. */
int private_require_owner(const char *path, struct error *err);

/* Fails if other accounts can write to a folder above PATH, and so put another in its place. */
int private_require_parents(struct arena *arena, const char *path, struct error *err);

#endif
