/* A whole call of `berth kaldi`, or of a link to berth that is named slurm.pl or queue.pl. */
#ifndef CLI_KALDI_LAUNCH_H
#define CLI_KALDI_LAUNCH_H

#include "berth/base/text.h"

bool kaldi_is_link(const char *program);

/* Prints its own errors, and returns the exit status that Kaldi's script would have. */
int kaldi_launch(const char *program, struct texts words);

#endif
