#include "berth/net/uploads.h"

#include "berth/base/units.h"

const char *body_part_line(struct arena *arena, const struct body_part *part)
{
    return part->path ? text_format(arena, "PUT %s %zu\n", part->path, part->body.size)
                      : text_format(arena, "%zu\n", part->body.size);
}

int body_part_line_read(struct arena *arena, const char *line, const char **path, int64_t *size,
                        struct error *err)
{
    struct texts words = text_words(arena, line, " ");

    *path = words.count == 3 && text_equal(words.items[0], "PUT") ? words.items[1] : NULL;
    if ((!*path && words.count != 1) || !read_integer(*LIST_LAST(words), size))
        return fail(err, ERROR_INVALID,
                    "each part of this body must begin with the line `PUT PATH SIZE`, and the last "
                    "with the line `SIZE`");
    return 0;
}
