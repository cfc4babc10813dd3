/* Groups as members see them. Nothing here takes the lock. */
#ifndef SERVER_STORE_GROUPS_H
#define SERVER_STORE_GROUPS_H

#include "berth/wire/views.h"
#include "db/pool.h"

int store_group_view(struct tx *tx, int64_t id, struct group_view *group, struct error *err);

/* Returns 1 or 0, at a cost that does not grow with the group. */
int store_group_is_unfinished(struct tx *tx, int64_t id, struct error *err);

#endif
