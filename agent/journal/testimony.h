/* Tells a restored server of the permits that it gave after its backup; see berth/recovery.h. */
#ifndef AGENT_JOURNAL_TESTIMONY_H
#define AGENT_JOURNAL_TESTIMONY_H

#include "journal/journal.h"

/* No orders may be in the mailbox. Afterwards the attempts that the server will order have their
 * final reports back, and the rivals that it does not know are out of the race. It can be cut off
 * and done again. */
int testify(const struct journal *journal, struct client *client, const struct era *era,
            struct error *err);

#endif
