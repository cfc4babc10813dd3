# The wrapper: runs a job's command at most once, and leaves records for the agent.
#
# The batch script sources it on a compute node, where there is no network and maybe only bash 4. It
# records its arrival, waits for its permit, passes the gate, runs the job or the pack, and writes
# an exit record. It makes none of the attempt's folders: if they are gone, nothing may run.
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
#   warning               if set, a signal to send at second warn_at, which is warn_lead seconds
#                         before the limit; with spares_script, spares_steps, steps_only and resumes
#   linger                if set, seconds to wait at the end for a signal that is on its way
#   start                 if set, the folder inside work/ that the job starts in
#   enter                 if set, commands that lead from there to the script's first folder
#   variables, command    arrays; a variable without a value is to be unset
#   output, errors, input if the header names files for its streams; with name, file_id and appends
#   needs_scratch         if set, the job counts on a scratch folder as PBS sites give one
#   job_name              if the job has stand-ins; with script, requeues, array and index

source "${BASH_SOURCE[0]%/*}/records.sh"
source "${BASH_SOURCE[0]%/*}/gate.sh"
source "${BASH_SOURCE[0]%/*}/heartbeat.sh"
source "${BASH_SOURCE[0]%/*}/launch.sh"
source "${BASH_SOURCE[0]%/*}/logs.sh"
source "${BASH_SOURCE[0]%/*}/children.sh"
source "${BASH_SOURCE[0]%/*}/job.sh"
source "${BASH_SOURCE[0]%/*}/pack.sh"

((interactive && ${SLURM_PROCID:-0} > 0)) && exit 0 # only srun's first task has the terminal
attempt=$folder waited=0 sent=unknown usage='0 0' cancels=none
[[ -e $folder/start.0 ]] || record arrived "$(now)"
await_permit && source "${BASH_SOURCE[0]%/*}/signals.sh" &&
    source "${BASH_SOURCE[0]%/*}/usage.sh" && source "${BASH_SOURCE[0]%/*}/time_limit.sh" &&
    win_gate ||
    exit $((waited > patience ? 75 : 0)) # 75: try again later

heed_signals
node=${SLURMD_NODENAME:-$HOSTNAME}
((interactive)) && node=$HOSTNAME # the name that a port can be forwarded to
record "start.$number" "$(now) $node"
start_heart
asker=
if [[ ${warning-} ]]; then
    record_warn_at </dev/null >/dev/null 2>&1 &
    asker=$!
fi

if ((pack > 1)); then run_pack; else supervise_job; fi
((continued && !signalled)) && signalled=1
# Unless a requeue may follow, erase the secrets here: the agent may not be running.
[[ $signalled != 1 && -e $folder/secrets.sh ]] &&
    rm -f "$folder"/seat.*/secrets.sh "$folder/secrets.sh"
record "exit.$number" "$ended $status $sent $usage $cancels $signalled"
[[ $asker && ! -s $folder/warn_at.$number ]] && kill "$asker" 2>/dev/null
kill "$heart" 2>/dev/null
exit "$status"
