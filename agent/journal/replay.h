/* Tells a restored server of the permits that it gave after its backup was made. See
 * wire/recovery.h. */
#ifndef AGENT_JOURNAL_REPLAY_H
#define AGENT_JOURNAL_REPLAY_H

#include "journal/journal.h"

/* How far a replay has got; zeros at first. If this is lost, entries are merely sent again. */
struct replay_progress {
    int64_t epoch;
    int64_t from; /* by this machine's clock */
    int64_t sent; /* how many entries have been sent */
    bool over;
};

/* Continues the replay for some seconds, and then returns, since the lease needs a poll. No orders
 * may be posted meanwhile. Once the replay is over, the attempts that the server will order have
 * their final reports back, and the rivals that the server does not know are marked to be
 * cancelled. */
int send_replay(const struct journal *journal, struct client *client,
                const struct epoch_info *epoch_info, struct replay_progress *progress,
                struct error *err);

#endif
