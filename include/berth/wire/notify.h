/* Notifications, as members ask for them and see them. docs/openapi.yaml describes each record. */
#ifndef BERTH_WIRE_NOTIFY_H
#define BERTH_WIRE_NOTIFY_H

#include "berth/base/record.h"
#include "berth/model/job_events.h"

/* What a receiver can be told about. */
enum subject {
    ABOUT_JOBS,
    ABOUT_IDLE,
    ABOUT_CREDITS,
    ABOUT_AGENTS,
};

extern const char *const subject_names[];

int check_subjects(struct texts subjects, struct error *err);
parse_fn parse_subjects; /* "jobs,idle", into a struct texts */

/* One plain address, which is safe in a header and as an argument of sendmail. */
int check_email(const char *address, struct error *err);
parse_fn parse_email; /* into a const char *; "none" or nothing gives "" */

struct new_webhook {
    const char *name, *url;
    const char *user;   /* notify only of what concerns this member; NULL for the whole lab */
    struct texts about; /* empty for everything */
};

/* In a webhook_change or a contact_change, a NULL or an empty list leaves the setting as it is. */
struct webhook_change {
    const char *url;
    struct texts about;
};

struct contact_change {
    const char *email; /* "" removes the address */
    struct texts about;
};

/* A webhook, or a member's mailbox. */
struct receiver_view {
    const char *name, *user;
    const char *address; /* for a webhook only the host, since the rest of its URL is a secret */
    struct texts about;
    int64_t waiting, delivered; /* messages */
    int64_t delivered_at;
    const char *problem; /* why the last delivery failed, or NULL */
};

struct receiver_views {
    LIST_OF(struct receiver_view);
};

struct contact {
    struct receiver_view mail; /* has no address until one is set */
    bool reachable;            /* notifications of the member's jobs have somewhere to go */
};

extern const struct schema new_webhook_schema, webhook_change_schema, contact_change_schema,
    receiver_view_schema, contact_schema;

#endif
