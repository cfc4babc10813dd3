/* Adds several objects at once. Each object waits for a flush of the disk or for an answer of S3,
 * and those waits can overlap. */
#ifndef SERVER_STORE_OBJECT_BATCH_H
#define SERVER_STORE_OBJECT_BATCH_H

#include "db/pool.h"

struct new_object {
    struct bytes data;
    const char *key; /* store_objects_add() fills this in */
};

struct new_objects {
    LIST_OF(struct new_object);
};

/* As store_object_add() of store/objects.h, for each of the OBJECTS. */
int store_objects_add(struct tx *tx, struct new_objects objects, bool lasting, struct error *err);

#endif
