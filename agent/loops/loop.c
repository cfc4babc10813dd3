#include "loops/loop.h"

void worker_release(void *worker)
{
    struct worker *self = worker;

    if (self->loop->release)
        self->loop->release(self);
    arena_free(&self->kept);
}
