/* Sends a drafted job to the server. */
#ifndef CLI_SEND_H
#define CLI_SEND_H

#include "draft.h"
#include "session.h"

/* Packs and uploads the folder if need be. RECEIPT, unless NULL, gets the server's answer. */
int send_job(struct session *session, struct draft *draft, int64_t *id, json_t **receipt,
             struct error *err);

#endif
