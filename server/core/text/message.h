/* The text of a notification, before it is formatted for mail or for a chat. */
#ifndef SERVER_CORE_TEXT_MESSAGE_H
#define SERVER_CORE_TEXT_MESSAGE_H

#include <stdint.h>

struct message {
    const char *headline; /* only Berth's own words: "Job 12 failed" */
    const char *name;     /* the name of the job, group or cluster, which a user chose; or NULL */
    const char *body;     /* may quote a user's text or a log, so it must be escaped */
};

/* A message on its way to one receiver. */
struct delivery {
    int64_t id, receiver_id;
    const char *webhook; /* the webhook's name; NULL for mail */
    const char *user, *address;
    int64_t failures; /* how many deliveries to this receiver have failed in a row */
    struct message message;
    int64_t created_at;
};

#endif
