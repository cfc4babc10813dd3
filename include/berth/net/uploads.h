/* A request can bring uploads: PUT requests that the server carries out before the request itself,
 * one by one as they arrive. So a client need not wait for their answers, which cost a round trip
 * each.
 *
 * An upload that is refused ends the request, with that refusal as its answer. But a request with
 * an Idempotency-Key goes on, since its sender must learn whether an earlier try got through.
 *
 * The body then has the type UPLOADS_TYPE, and is a series of parts. A part is a line and as many
 * bytes as that line says:
 *
 *     PUT /v1/trees/DIGEST?more=1 SIZE     an upload, of which there can be any number
 *     SIZE                                 the request's own body, which comes last */
#ifndef BERTH_NET_UPLOADS_H
#define BERTH_NET_UPLOADS_H

#include "berth/base/limits.h"
#include "berth/base/text.h"

#define UPLOADS_TYPE "application/vnd.berth.uploads"
#define LIMIT_UPLOADS (64 * MIB) /* of the whole body; each part has the limit of its route too */
#define LIMIT_PART_LINE 1024     /* with its newline */

struct body_part {
    const char *path; /* with its query; NULL for the request's own body */
    struct bytes body;
};

/* The line that precedes the part's body, with its newline. */
const char *body_part_line(struct arena *arena, const struct body_part *part);

/* Reads a LINE that has no newline. PATH gets NULL for the request's own body. */
int body_part_line_read(struct arena *arena, const char *line, const char **path, int64_t *size,
                        struct error *err);

#endif
