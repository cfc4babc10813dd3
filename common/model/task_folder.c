#include "berth/model/task_folder.h"

#include <inttypes.h>

const char *task_folder(struct arena *arena, int64_t id, const char *label, json_t *taken)
{
    const char *name = texts_join(arena, text_words(arena, text_or(label, ""), " "), ",");

    if (*name == '.' || !text_made_of(name, LETTERS DIGITS "_-+=.,")
        || json_object_get(taken, name))
        name = text_format(arena, "job-%" PRId64, id);
    json_object_set_new(taken, name, json_true());
    return name;
}
