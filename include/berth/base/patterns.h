/* The patterns of .gitignore, .berthignore and --fetch, as git reads them. No I/O. */
#ifndef BERTH_BASE_PATTERNS_H
#define BERTH_BASE_PATTERNS_H

#include "berth/base/text.h"

struct pattern {
    size_t depth;       /* how many folders deep the file with this pattern lies */
    struct texts parts; /* "**" stands for any number of folders */
    bool negated, folders_only;
};

/* The rules of a folder and of those above it, the outermost first. */
struct patterns {
    LIST_OF(struct pattern);
};

void patterns_add(struct arena *arena, struct patterns *rules, size_t depth, const char *text);

/* Whether the rules match PATH, which is split at its slashes and starts at the outermost folder
 * that has rules. The last rule that matches decides. */
bool patterns_match(struct patterns rules, struct texts path, bool is_folder);

/* The last rule that matches PATH, or NULL. */
const struct pattern *patterns_find(struct patterns rules, struct texts path, bool is_folder);

/* Whether the rules match PATH, or a folder that it lies in. */
bool patterns_cover(struct patterns rules, const char *path, bool is_folder);

/* Whether a "!" rule names something inside the folder PATH by its whole path, as "!data/keep.txt"
 * does for "data". */
bool patterns_bring_back_inside(struct patterns rules, struct texts path);

/* The pattern that matches exactly the relative PATH, whatever characters that has. */
const char *pattern_of_path(struct arena *arena, const char *path);

/* Rewrites a PATTERN that was typed in the subfolder START so that it applies from the top of the
 * job's folder. START is NULL for the top itself. Returns NULL if the pattern leads outside the
 * job's folder. */
const char *pattern_from_start(struct arena *arena, const char *start, const char *pattern);

/* The files that --take chooses. A file is chosen if a plain pattern covers it, or if there is no
 * plain pattern. A file that a "!" pattern covers is never chosen. */
struct selection {
    struct patterns taken, left;
};

struct selection selection_of(struct arena *arena, struct texts patterns);
bool selection_has(const struct selection *selection, const char *path, bool is_folder);

#endif
