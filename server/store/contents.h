/* The files inside a stored archive, for browsers, which cannot unpack one. */
#ifndef SERVER_STORE_CONTENTS_H
#define SERVER_STORE_CONTENTS_H

#include "berth/wire/web.h"
#include "db/pool.h"

/* Its regular files, up to LIMIT_PAGE of them. */
int store_archive_list(struct tx *tx, const char *key, struct file_views *files, struct error *err);

/* One of those, if it is within LIMIT_SMALL_FILE. */
int store_archive_file(struct tx *tx, const char *key, int64_t number, struct bytes *data,
                       struct error *err);

/* Sets PATH to the first of its files that is a credential, or NULL. Having none is remembered. */
int store_archive_find_credential(struct tx *tx, const char *key, const char **path,
                                  struct error *err);

#endif
