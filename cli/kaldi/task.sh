# Runs one task of `berth kaldi`, and writes its log as Kaldi's scripts do.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # set above: berth_log, berth_command and the like

# A `set -e` in path.sh applies to the command, but must not stop the last lines of the log.
berth_errexit=+e
[[ $- != *e* ]] || berth_errexit=-e
set +e

if [[ $berth_name ]]; then
    berth_log=${berth_log//"$berth_name"/$berth_index}
    berth_command=${berth_command//"$berth_name"/$berth_index}
fi
[[ -d ${berth_log%/*} ]] || mkdir -p -- "${berth_log%/*}"

{
    echo "# Running on $(uname -n)"
    echo "# Started at $(date | tr -s ' ')"
    if ((berth_lists_slurm)); then
        set | sed -n 's/^SLURM[A-Za-z0-9_]*=/# &/p'
    fi
    printf '# %s\n' "$berth_command"
} >"$berth_log" || exit
if [[ ${CUDA_VISIBLE_DEVICES-} == NoDevFiles ]]; then
    echo "CUDA_VISIBLE_DEVICES set to NoDevFiles, unsetting it..." >>"$berth_log"
    unset CUDA_VISIBLE_DEVICES
fi

berth_began=$(date +%s)
(set "$berth_errexit" && eval "$berth_command") >>"$berth_log" 2>&1
berth_status=$?
berth_ended=$(date +%s)

# A failed task also prints the end of its log, for `berth logs` and for the diagnosis.
((berth_status == 0)) || tail -n 100 -- "$berth_log"

{
    if ((berth_lists_times)); then
        echo "# Accounting: begin_time=$berth_began"
        echo "# Accounting: end_time=$berth_ended"
    fi
    echo "# Accounting: time=$((berth_ended - berth_began)) threads=$berth_threads"
    echo "# Finished at $(date | tr -s ' ') with status $berth_status"
} >>"$berth_log"
exit "$berth_status"
