/* Writes stored files into an archive. */
#ifndef SERVER_STORE_PACKER_H
#define SERVER_STORE_PACKER_H

#include "store/stored_file.h"

enum pack_format {
    PACK_TAR_ZSTD, /* keeps names as bytes */
    PACK_ZIP,      /* has names in UTF-8; a byte that is unfit for a name there becomes "%XX" */
};

/* Starts an archive in FD. The arena frees the packer. NULL on failure. */
struct packer *packer_open(struct arena *arena, enum pack_format format, int fd, struct error *err);

/* Adds FILE under the name PATH. */
int packer_add(struct packer *packer, const char *path, const struct stored_file *file,
               struct error *err);

int packer_add_text(struct packer *packer, const char *path, const char *text, struct error *err);

int packer_finish(struct packer *packer, struct error *err);

#endif
