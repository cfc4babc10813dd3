/* Reads a draft's folder into its tree and its credential files, and sends those. */
#ifndef CLI_SUBMIT_UPLOAD_H
#define CLI_SUBMIT_UPLOAD_H

#include "submit/draft.h"

/* Puts the digests of the tree and of the credential archive into the spec. A file that is
 * unchanged since the last submission is not read again. */
int draft_pack(struct session *session, struct draft *draft, struct error *err);

/* The first few files in the draft's folder that are credentials. */
int draft_credential_paths(struct arena *arena, const struct draft *draft, struct texts *paths,
                           struct error *err);

/* What the server probably lacks, as far as that is little: the uploads that go along with the
 * first request for the job. */
int draft_first_uploads(struct arena *arena, const struct draft *draft, struct uploads *uploads,
                        struct error *err);

/* Uploads the tree and the credential archive. Called when the server says that it lacks either. */
int draft_upload(struct session *session, struct draft *draft, struct error *err);

#endif
