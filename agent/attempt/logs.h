/* Copies the log of the job in one of an attempt's seats to the server as it grows, with its
 * secrets masked. */
#ifndef AGENT_ATTEMPT_LOGS_H
#define AGENT_ATTEMPT_LOGS_H

#include "berth/net/client.h"

/* Sends the next chunk, if there is one. *SENT is how much the server has: start at 0, and the
 * server's answer corrects it. Of a log beyond the limit the server gets the start, a note, and
 * once the job has ENDED the last part. Returns 1 if there may be more to send, and 0 if not. The
 * error is ERROR_UNAVAILABLE unless the log cannot be read, or the server itself has refused the
 * chunk. */
int log_send_next(struct arena *arena, struct client *client, const char *attempt_id, int64_t seat,
                  const char *folder, bool ended, int64_t *sent, struct error *err);

#endif
