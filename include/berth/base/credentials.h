/* Tells a credential from ordinary text: by the name of its variable or file, or by its form. Pure.
 *
 * All three programs go by these rules, and docs/credentials.md lists them. A miss leaks a key to
 * the lab, while a false alarm only keeps something from colleagues. But that can spoil their
 * rerun, so the words of machine learning (EOS_TOKEN, label_key) are not alarms. */
#ifndef BERTH_BASE_CREDENTIALS_H
#define BERTH_BASE_CREDENTIALS_H

#include "berth/base/limits.h"
#include "berth/base/record.h"

#define CREDENTIAL_MASK "***"
#define SHORTEST_MASKED 8 /* bytes of a known secret; anything shorter is also in ordinary text */
#define LIMIT_CREDENTIAL_SCAN (10 * MIB) /* a larger file is judged by its name alone */
#define LIMIT_CREDENTIAL_PATHS 100       /* that are listed */

/* The next literal credential in *REST, which then starts after it. No data if there is none. */
struct bytes credential_next(struct bytes *rest);

/* The same, but stricter, for what a job prints. */
struct bytes credential_next_in_output(struct bytes *rest);

/* TEXT with CREDENTIAL_MASK for each literal credential, which is added to VALUES. Its first LEAD
 * bytes are left out; they may announce one, as "--token " does. */
struct bytes credentials_mask(struct arena *arena, struct bytes text, size_t lead,
                              struct texts *values);

/* For NAME=VALUE: whether it is named like a credential, or its value holds one. */
bool is_credential_variable(const char *assignment);

/* PATH is inside a job's folder. CONTENTS may be empty, for a file that is too large to scan. */
bool is_credential_file(const char *path, struct bytes contents);

/* Adds to VALUES the secrets that such a file holds. */
void credential_file_values(struct arena *arena, const char *path, struct bytes contents,
                            struct texts *values);

/* The credential files of a snapshot or of a job's results, which travel apart from the others. */
struct credential_files {
    struct texts paths;  /* the first few */
    const char *archive; /* the digest of their encrypted archive; these two are only the owner's */
    const char *key;
};

extern const struct schema credential_files_schema;

int credential_files_check(const struct credential_files *files, struct error *err);

#endif
