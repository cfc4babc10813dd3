/* The archive of a job's credential files. It is encrypted before it leaves the machine that packs
 * it, with AES-256-CTR; its digest, which is checked first, keeps it from being changed. */
#ifndef BERTH_OS_CREDENTIAL_ARCHIVE_H
#define BERTH_OS_CREDENTIAL_ARCHIVE_H

#include "berth/base/credentials.h"
#include "berth/os/archive.h"

/* Returns 1 if the member, a plain file in ROOT, is a credential by its name or contents. */
int member_is_credential(const char *root, const struct member *member, struct error *err);

/* Fills in FILES, and returns a temporary file with their archive. The key follows from the files
 * and from TOKEN, which is the caller's own; so the same files are sent and stored once. */
int credential_archive_pack(struct arena *arena, const char *root, struct members members,
                            const char *token, struct credential_files *files, struct error *err);

/* Unpacks FD into the empty folder ROOT, where the other files can then follow. */
int credential_archive_unpack(struct arena *arena, int fd, const struct credential_files *files,
                              const char *root, struct error *err);

#endif
