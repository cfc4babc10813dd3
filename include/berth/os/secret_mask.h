/* Finds a job's secrets in its output, without holding them: a secret is erased when its job ends,
 * and the log and files are read after that.
 *
 * A mask has a fingerprint of each secret: its length, a salted digest, and 20 bits of a hash of
 * its first 8 bytes, which say where the digest is worth computing. A secret is replaced by as many
 * asterisks, so offsets stay the same however a file is cut into chunks. */
#ifndef BERTH_OS_SECRET_MASK_H
#define BERTH_OS_SECRET_MASK_H

#include "berth/base/credentials.h"

#define SECRET_MASK_FILE "mask.json" /* beside the log */

struct fingerprint {
    int64_t length, tag;
    const char *salt, *digest;
    bool spans_lines;
};

/* Zeros are a mask that knows no secret. */
struct secret_mask {
    struct {
        LIST_OF(struct fingerprint);
    } fingerprints;
};

/* Adds a secret, each of its lines, and the forms that `set -x` gives them. */
void secret_mask_add(struct arena *arena, struct secret_mask *mask, const char *secret);

/* Adds the fingerprints of another. */
void secret_mask_join(struct arena *arena, struct secret_mask *mask,
                      const struct secret_mask *other);

/* These are for the file in FOLDER. An empty mask has none. Loading adds to MASK. */
int secret_mask_save(struct arena *arena, const char *folder, const struct secret_mask *mask,
                     struct error *err);
int secret_mask_load(struct arena *arena, const char *folder, struct secret_mask *mask,
                     struct error *err);

/* The same as JSON, which is NULL for an empty mask. */
const char *secret_mask_write(struct arena *arena, const struct secret_mask *mask);
int secret_mask_parse(struct arena *arena, struct bytes json, struct secret_mask *mask,
                      struct error *err);

/* As file_read_at(), with the secrets masked, also those that lie partly outside; and with them any
 * other credential that its form gives away. Of a file that still GROWS, an end that could be the
 * start of either is left for later. A NULL MASK masks nothing. */
int secret_mask_read(struct arena *arena, const struct secret_mask *mask, int fd, int64_t offset,
                     size_t size, bool grows, struct bytes *part, struct error *err);

/* Returns 1 if the first SIZE bytes of the file have one of the mask's own secrets. */
int secret_mask_finds(const struct secret_mask *mask, int fd, int64_t size, struct error *err);

#endif
