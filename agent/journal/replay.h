/* Tells a restored server of the permits that it gave after its backup; see wire/recovery.h. */
#ifndef AGENT_JOURNAL_REPLAY_H
#define AGENT_JOURNAL_REPLAY_H

#include "journal/journal.h"

/* How far it has got; zeros at first. Losing it only means saying things again. */
struct hearing {
    int64_t epoch;
    int64_t from; /* by this machine's clock */
    int64_t told; /* traces */
    bool over;
};

/* Goes on with it for some seconds, after which the lease needs a poll. No orders may be in the
 * mailbox. Once it is over, the attempts that the server will order have their final reports back,
 * and the rivals that it does not know are out of the race. */
int send_replay(const struct journal *journal, struct client *client,
                const struct epoch_info *epoch_info, struct hearing *hearing, struct error *err);

#endif
