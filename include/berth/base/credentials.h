/* Tells a credential from ordinary text: by the name of its variable or file, or by its form. No
 * I/O.
 *
 * The CLI, the agent and the server all go by these rules, and docs/credentials.md lists them. A
 * miss leaks a key to the lab, while a false alarm only hides something from colleagues. But a
 * false alarm can spoil a colleague's rerun, so the vocabulary of machine learning (EOS_TOKEN,
 * label_key) does not count. */
#ifndef BERTH_BASE_CREDENTIALS_H
#define BERTH_BASE_CREDENTIALS_H

#include "berth/base/limits.h"
#include "berth/base/record.h"

#define CREDENTIAL_MASK "***"

/* A secret of fewer bytes is not masked, since it would also match ordinary text. */
#define SHORTEST_MASKED 8
#define LIMIT_CREDENTIAL_SCAN (10 * MIB) /* a larger file is judged by its name alone */
#define LIMIT_CREDENTIAL_PATHS 100       /* paths that a struct credential_files lists */

/* Finds the next credential that appears literally in *REST, and moves *REST past it. The result's
 * data is NULL if there is none. */
struct bytes credential_next(struct bytes *rest);

/* As credential_next(), for a job's output: fewer things count as credentials there. */
struct bytes credential_next_in_output(struct bytes *rest);

/* Returns TEXT with CREDENTIAL_MASK in place of each credential, and adds the credentials to
 * VALUES. The first LEAD bytes of TEXT are only context, such as "--token ", which can show that a
 * credential follows. They are left out of the result. */
struct bytes credentials_mask(struct arena *arena, struct bytes text, size_t lead,
                              struct texts *values);

/* Whether NAME=VALUE has the name of a credential, or has a credential in its value. */
bool is_credential_variable(const char *assignment);

/* PATH is inside a job's folder. CONTENTS may be empty, for a file that is too large to scan. */
bool is_credential_file(const char *path, struct bytes contents);

/* Adds to VALUES the secrets that a credential file contains. */
void credential_file_values(struct arena *arena, const char *path, struct bytes contents,
                            struct texts *values);

/* The credential files of a snapshot or of a job's results. They are sent and stored apart from the
 * other files, and only the job's owner is shown `archive` and `key`. */
struct credential_files {
    struct texts paths;  /* the first LIMIT_CREDENTIAL_PATHS of the files */
    const char *archive; /* the digest of their encrypted archive */
    const char *key;
};

extern const struct schema credential_files_schema;

int credential_files_check(const struct credential_files *files, struct error *err);

#endif
