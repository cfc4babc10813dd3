/* The folder that a script starts in, where its header or its habits name one on this machine. */
#ifndef CLI_SUBMIT_FIRST_FOLDER_H
#define CLI_SUBMIT_FIRST_FOLDER_H

#include "berth/model/spec.h"
#include "files/scan.h"

/* For a job that runs in a copy: such a folder that lies in the SCAN becomes the copy's. */
int first_folder_resolve(struct arena *arena, const struct scan *scan, struct spec *spec,
                         struct error *err);

#endif
