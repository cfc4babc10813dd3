/* Masks a job's secrets in its output without keeping the secrets themselves. The secrets are
 * erased when the job ends, but its log and files are still read later.
 *
 * A mask has a fingerprint of each secret: its length, a salted digest, and a tag. The tag is 20
 * bits of a hash of the secret's first 8 bytes, and a search computes the digest only at offsets
 * where the tag matches. A secret is replaced by as many asterisks, so offsets stay the same
 * however a file is cut into chunks. */
#ifndef BERTH_OS_SECRET_MASK_H
#define BERTH_OS_SECRET_MASK_H

#include "berth/base/credentials.h"

#define SECRET_MASK_FILE "mask.json" /* beside the log */

struct fingerprint {
    int64_t length, tag;
    const char *salt, *digest;
    bool spans_lines;
};

/* A zeroed mask is empty: it knows no secret. */
struct secret_mask {
    struct {
        LIST_OF(struct fingerprint);
    } fingerprints;
};

/* Adds a secret, each of its lines, and the forms that `set -x` gives them. */
void secret_mask_add(struct arena *arena, struct secret_mask *mask, const char *secret);

/* Adds the fingerprints of OTHER to MASK. */
void secret_mask_join(struct arena *arena, struct secret_mask *mask,
                      const struct secret_mask *other);

/* Save and load SECRET_MASK_FILE in FOLDER. An empty mask writes no file. Loading adds to MASK. */
int secret_mask_save(struct arena *arena, const char *folder, const struct secret_mask *mask,
                     struct error *err);
int secret_mask_load(struct arena *arena, const char *folder, struct secret_mask *mask,
                     struct error *err);

/* A mask to and from JSON text. An empty mask is written as NULL. */
const char *secret_mask_write(struct arena *arena, const struct secret_mask *mask);
int secret_mask_parse(struct arena *arena, struct bytes json, struct secret_mask *mask,
                      struct error *err);

/* As file_read_at(), but masks the secrets, including those that lie only partly in the range, and
 * any other credential that is recognised by its form. If the file still GROWS and its last bytes
 * could be the start of a credential, PART ends before those bytes. A NULL MASK masks nothing. */
int secret_mask_read(struct arena *arena, const struct secret_mask *mask, int fd, int64_t offset,
                     size_t size, bool grows, struct bytes *part, struct error *err);

/* Returns 1 if the first SIZE bytes of the file contain a secret that MASK has a fingerprint of. */
int secret_mask_finds(const struct secret_mask *mask, int fd, int64_t size, struct error *err);

#endif
