/* Reads a draft's folder into its tree and its credential files, and sends those. */
#ifndef CLI_SUBMIT_UPLOAD_H
#define CLI_SUBMIT_UPLOAD_H

#include "submit/draft.h"

/* Gives the spec their digests. A file that is as it was last time is not read for that. */
int draft_pack(struct session *session, struct draft *draft, struct error *err);

/* The first few files of its folder that are credentials. */
int draft_credential_paths(struct arena *arena, const struct draft *draft, struct texts *paths,
                           struct error *err);

/* For when the server lacks one of the two. */
int draft_upload(struct session *session, struct draft *draft, struct error *err);

#endif
