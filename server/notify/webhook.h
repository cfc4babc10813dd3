/* Posting to incoming webhooks, as Slack and Mattermost take them. A webhook's address is a secret,
 * so no error here quotes it. */
#ifndef SERVER_NOTIFY_WEBHOOK_H
#define SERVER_NOTIFY_WEBHOOK_H

#include "berth/base/text.h"
#include "core/text/message.h"

/* Sets up libcurl. Call it before any thread starts. */
void webhook_prepare(struct arena *arena);

/* Checks an address, and gives the part of it that may be shown: "https://hooks.slack.com". */
int webhook_origin(struct arena *arena, const char *url, const char **origin, struct error *err);

/* The message as chat markup, in which nothing that a user wrote can mention anyone or disguise a
 * link. */
const char *webhook_render(struct arena *arena, const struct message *message);

/* ERROR_REFUSED means that the fault may lie with this message. PAUSE_S gets how long the receiver
 * must now be left alone: Slack's second between messages, or what Retry-After says. */
int webhook_send(struct arena *arena, const struct delivery *delivery, int64_t timeout_ms,
                 int64_t *pause_s, struct error *err);

#endif
