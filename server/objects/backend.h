/* What a back end of the object store must do. A NAME is a path below the store's location.
 *
 * Any thread may call these. A store that is down, full or refuses is ERROR_UNAVAILABLE. */
#ifndef SERVER_OBJECTS_BACKEND_H
#define SERVER_OBJECTS_BACKEND_H

#include "berth/base/text.h"

struct store_backend {
    const char *scheme; /* how this back end's locations start, such as "s3://" */

    /* Checks LOCATION, without contacting it. The arena owns STATE, which the other functions are
     * given. */
    int (*open)(struct arena *arena, const char *location, void **state, struct error *err);

    /* Both write durably. ADD is for a new name, and may leave a partial object behind if it fails.
     * REPLACE is atomic: it leaves either the old contents or the new. */
    int (*add)(void *state, struct arena *arena, const char *name, struct bytes data,
               struct error *err);
    int (*replace)(void *state, struct arena *arena, const char *name, struct bytes data,
                   struct error *err);

    /* ERROR_NOT_FOUND if there is no such name. */
    int (*read)(void *state, struct arena *arena, const char *name, struct bytes *data,
                struct error *err);

    /* Erases at most OBJECTS_AT_ONCE names, which need not exist. */
    int (*erase)(void *state, struct arena *arena, struct texts names, struct error *err);

    /* Lists the first OBJECTS_AT_ONCE entries of FOLDER that sort after AFTER, in order and without
     * the folder's name. FOLDER is "" or ends in a slash, and need not exist. */
    int (*list)(void *state, struct arena *arena, const char *folder, const char *after,
                struct texts *entries, struct error *err);
};

extern const struct store_backend folder_backend, s3_backend;

#endif
