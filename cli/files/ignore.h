/* The patterns of .gitignore and .berthignore, as git reads them. Pure. */
#ifndef CLI_FILES_IGNORE_H
#define CLI_FILES_IGNORE_H

#include "berth/text.h"

struct ignore_rule {
    size_t depth;       /* how many parts of a path lead to its file's folder */
    struct texts parts; /* "**" stands for any number of folders */
    bool negated, folders_only;
};

/* The rules of a folder and of those above it, the outermost first. */
struct ignore_rules {
    LIST_OF(struct ignore_rule);
};

void ignore_add(struct arena *arena, struct ignore_rules *rules, size_t depth, const char *text);

/* PATH is in parts, from the outermost folder with rules. The last rule that matches decides. */
bool is_ignored(struct ignore_rules rules, struct texts path, bool is_folder);

#endif
