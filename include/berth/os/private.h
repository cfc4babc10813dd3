/* Keeps tokens and keys from other accounts. Berth makes them private, but a copy, an editor or a
 * `chmod -R` may not leave them so. Each of these warns of what it finds. */
#ifndef BERTH_OS_PRIVATE_H
#define BERTH_OS_PRIVATE_H

/* Takes all rights from others. PATH need not exist. */
void private_repair(const char *path);

/* For a file that holds no secret, but says whom to trust: takes only their right to write. */
void private_repair_writers(const char *path);

/* For a folder that the user chose, and so is not ours to change. */
void private_check_folder(const char *path);

#endif
