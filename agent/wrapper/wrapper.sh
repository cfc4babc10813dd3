# The wrapper: runs a job's command at most once, and leaves records for the agent.
#
# The batch script sources it on a compute node, where there is no network and maybe only bash 4. It
# records its arrival, waits for its permit, passes the gate, runs the job or the pack, and writes
# an exit record. It makes none of the attempt's folders: if they are gone, nothing may run.
# Staging prepends $news, the agent's folder for news, and the checks of the job's environment and
# data sets.
#
# The files here share their variables, and reach the node in two ways (see agent/attempt/stage.c):
#   - Those in the block of `source` lines below are pasted in place of their lines, so that a
#     queued attempt has just one file of the wrapper. Sites limit the number of files.
#   - The others are written with the job's files, before its permit. The agent may have been
#     upgraded by then, so they must go on working with the names that an older wrapper.sh uses.
#
# shellcheck shell=bash
# shellcheck disable=SC1091  # each file is checked by itself
# shellcheck disable=SC2034  # the other files read these variables
# shellcheck disable=SC2154  # the batch script sets these:
#   folder, gate          the attempt's folder, and its gate's
#   submission, restarts  the scheduler's id and a nonce; how often the job has been requeued
#   heartbeat             seconds between two heartbeats
#   patience              seconds to wait for the permit, or for disk space
#   pack                  if above 0, the tasks come with the permit, each in a seat's task.sh
#   interactive           1 if the command gets the terminal
#   node_gpus             if the job has GPUs, how many on this node
#   node_cpus             how many CPUs it has asked for on this node
#   warning               if set, the signal that warns the job of its time limit. With it come:
#     warn_at, warn_lead  when to warn: as a value of $SECONDS, and in seconds before the limit
#     spares_script       1 to warn only what the script has started, and not the script itself
#     spares_steps        1 if Slurm warns the job's steps itself, so the wrapper must not
#     steps_only          1 to warn only srun's tasks, as sbatch's --signal does without "B:"
#     resumes             1 if a job that ends on the warning is to be resumed (--resume)
#   linger                if set, seconds to wait at the end for a signal that is on its way
#   start                 if set, the folder inside work/ that the job starts in
#   enter                 if set, commands that lead from there to the script's first folder
#   variables, command    arrays; a variable without a value is to be unset
#   output, errors, input if set, the files that the header names for the job's streams
#     name, file_id       the job's name and number, for NAME.oID if such a path is a folder
#     appends             if set, those files are appended to, and not emptied first
#   needs_scratch         if set, the job counts on a scratch folder as PBS sites give one
#   job_name              set if the job has stand-ins; see stand_in.sh. With it come:
#     script              the script's path from the start folder; empty for a plain command
#     requeues            0 after --no-requeue
#     array, index        for a task, the number of its array and its index in that array

source "${BASH_SOURCE[0]%/*}/records.sh"
source "${BASH_SOURCE[0]%/*}/gate.sh"
source "${BASH_SOURCE[0]%/*}/heartbeat.sh"
source "${BASH_SOURCE[0]%/*}/shell.sh"
source "${BASH_SOURCE[0]%/*}/launch.sh"
source "${BASH_SOURCE[0]%/*}/logs.sh"
source "${BASH_SOURCE[0]%/*}/metrics.sh"
source "${BASH_SOURCE[0]%/*}/children.sh"
source "${BASH_SOURCE[0]%/*}/job.sh"
source "${BASH_SOURCE[0]%/*}/pack.sh"

((interactive && ${SLURM_PROCID:-0} > 0)) && exit 0 # only srun's first task has the terminal

# $attempt stays the attempt's folder when a task of a pack sets $folder to its seat. $waited counts
# the seconds spent waiting for disk space. $sent, $usage and $cancels are fields of the exit record
# (see supervise_job), here with their values for a job of which nothing is known.
attempt=$folder waited=0 sent=unknown usage='0 0' cancels=none
[[ -e $folder/start.0 ]] || announce arrived "$(now)"
await_permit && source "${BASH_SOURCE[0]%/*}/signals.sh" &&
    source "${BASH_SOURCE[0]%/*}/usage.sh" && source "${BASH_SOURCE[0]%/*}/time_limit.sh" &&
    win_gate ||
    exit $((waited > patience ? 75 : 0)) # 75: try again later

heed_signals
node=${SLURMD_NODENAME:-$HOSTNAME}
((interactive)) && node=$HOSTNAME # the name that a port can be forwarded to
announce "start.$number" "$(now) $node"
start_heart
limit_asker= # the background process that asks the scheduler for the real time limit
if [[ ${warning-} ]]; then
    record_warn_at </dev/null >/dev/null 2>&1 &
    limit_asker=$!
fi

if ((pack > 1)); then run_pack; else supervise_job; fi
# Slurm sends SIGCONT before it ends a job, so after SIGCONT the scheduler must say how it ended.
((continued && !signalled)) && signalled=1
# Unless a requeue may follow, erase the secrets here: the agent may not be running.
[[ $signalled != 1 && -e $folder/secrets.sh ]] &&
    rm -f "$folder"/seat.*/secrets.sh "$folder/secrets.sh"
announce "exit.$number" "$ended $status $sent $usage $cancels $signalled"
[[ $limit_asker && ! -s $folder/warn_at.$number ]] && kill "$limit_asker" 2>/dev/null
kill "$heart" 2>/dev/null
exit "$status"
