/* The archive of a job's credential files. It is encrypted with AES-256-CTR before it leaves the
 * machine that packs it. Its digest is checked before it is unpacked, which detects tampering. */
#ifndef BERTH_OS_CREDENTIAL_ARCHIVE_H
#define BERTH_OS_CREDENTIAL_ARCHIVE_H

#include "berth/base/credentials.h"
#include "berth/os/archive.h"

/* Returns 1 if the member, a plain file in ROOT, is a credential by its name or contents. */
int member_is_credential(const char *root, const struct archive_member *member, struct error *err);

/* Packs and encrypts MEMBERS, fills in FILES, and returns the descriptor of a temporary file with
 * the archive. The key is derived from the files and from TOKEN, the caller's bearer token, so the
 * same files are sent and stored only once. */
int credential_archive_pack(struct arena *arena, const char *root, struct archive_members members,
                            const char *token, struct credential_files *files, struct error *err);

/* Unpacks FD into the empty folder ROOT. The job's other files can be added afterwards. */
int credential_archive_unpack(struct arena *arena, int fd, const struct credential_files *files,
                              const char *root, struct error *err);

#endif
