/* The patterns of .gitignore, .berthignore and --fetch, as git reads them. Pure. */
#ifndef BERTH_BASE_PATTERNS_H
#define BERTH_BASE_PATTERNS_H

#include "berth/base/text.h"

struct pattern {
    size_t depth;       /* how many parts of a path lead to its file's folder */
    struct texts parts; /* "**" stands for any number of folders */
    bool negated, folders_only;
};

/* The rules of a folder and of those above it, the outermost first. */
struct patterns {
    LIST_OF(struct pattern);
};

void patterns_add(struct arena *arena, struct patterns *rules, size_t depth, const char *text);

/* PATH is in parts, from the outermost folder with rules. The last rule that matches decides. */
bool patterns_match(struct patterns rules, struct texts path, bool is_folder);

/* That rule, or NULL. */
const struct pattern *patterns_find(struct patterns rules, struct texts path, bool is_folder);

/* Whether the rules match PATH, or a folder that it lies in. */
bool patterns_cover(struct patterns rules, const char *path, bool is_folder);

/* Whether a rule with "!" names something inside the folder PATH by its whole path. */
bool patterns_bring_back_inside(struct patterns rules, struct texts path);

/* A PATTERN that was typed in the folder START, as one for the folder that holds START; which may
 * be NULL. Returns NULL if it leads out of that. */
const char *pattern_from_start(struct arena *arena, const char *start, const char *pattern);

/* What --take chooses: the files that any pattern covers, or all if there is none, less those that
 * a pattern with "!" covers. */
struct selection {
    struct patterns taken, left;
};

struct selection selection_of(struct arena *arena, struct texts patterns);
bool selection_has(const struct selection *selection, const char *path, bool is_folder);

#endif
