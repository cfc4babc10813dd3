/* Gives a job the versions of its data sets. That is done here, and not by the server, so that the
 * job's signature covers them. */
#ifndef CLI_SUBMIT_DATA_VERSIONS_H
#define CLI_SUBMIT_DATA_VERSIONS_H

#include "submit/draft.h"

/* Replaces each name in SPEC's data with the version that it means now, unless the DRAFT keeps an
 * earlier job's data. SPEC is the draft's, or a copy of that. */
int data_versions_choose(struct session *session, const struct draft *draft, struct spec *spec,
                         struct error *err);

#endif
