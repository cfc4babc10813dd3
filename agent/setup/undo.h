/* Remembers what `setup` is about to make, so that a failure can remove it again. */
#ifndef AGENT_SETUP_UNDO_H
#define AGENT_SETUP_UNDO_H

#include "berth/base/text.h"

struct undo {
    struct arena *arena;
    struct texts paths;   /* removed with all that is in them */
    struct texts parents; /* removed only if empty, since others may have put something there */
};

/* Call this before making PATH. What exists already is never removed. */
void undo_note(struct undo *undo, const char *path);

void undo_all(const struct undo *undo);

#endif
