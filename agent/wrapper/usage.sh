# Measures a job's memory and CPU time on this node.
#
# The job's processes are the descendants of its script, and the processes of its steps. Slurm
# starts steps elsewhere in the process tree, so they are found by $BERTH_JOB_DIR in their
# environment.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with wrapper.sh

MAX_INTERVAL=300 # tenths of a second, between two measurements

# Prints the KiB in use, or one process's peak if that is more; then "PID TICKS" for the top process
# of each step. $1 is the script's process, and the other arguments are processes of its steps.
read_processes() {
    # shellcheck disable=SC2016  # for awk
    printf '%s\n' /proc/[0-9]*/stat | LC_ALL=C awk -v script="$1" -v known="$*" '
        (getline line <$0) > 0 {
            pid = line + 0
            sub(/.*\) /, "", line)
            split(line, field, " ")
            parent[pid] = field[2]
            ticks[pid] = field[12] + field[13] + field[14] + field[15]
        }
        { close($0) }
        END {
            for (i = split(known, list, " "); i > 0; i--) is_known[list[i]] = 1
            for (pid in parent) {
                top = steps = 0
                for (up = pid; up in parent && steps++ < 1000; up = parent[up])
                    if (up in is_known) top = up
                if (!top) continue
                if (top != script) step[top] += ticks[pid]
                status = "/proc/" pid "/status"
                while ((getline <status) > 0) {
                    if ($1 == "VmRSS:") sum += $2
                    if ($1 == "VmHWM:" && $2 > most) most = $2
                }
                close(status)
            }
            printf "%.0f\n", (sum > most ? sum : most)
            for (top in step) printf "%s %.0f\n", top, step[top]
        }'
}

# Keeps "KIB TICKS" in used.N: the peak so far, and the CPU time of the steps. The line has a fixed
# width and is overwritten in place, so that a reader never finds it empty or cut short.
measure_usage() {
    local began=$SECONDS rest peak=0 kib pid ticks sum marked line last=
    local -A of_step

    trap '' USR1 USR2
    while rest=$(((SECONDS - began) * 10 / 4 + 3)) &&
        rest=$((rest < MAX_INTERVAL ? rest : MAX_INTERVAL)) && sleep "$((rest / 10)).$((rest % 10))"; do
        [[ ${SLURM_JOB_ID-} ]] &&
            marked=$(grep -lsxzF "BERTH_JOB_DIR=$folder" /proc/[0-9]*/environ | cut -d/ -f3)
        {
            read -r kib
            while read -r pid ticks; do of_step[$pid]=$ticks; done
        } < <(read_processes "$(<"$folder/launched.$number")" "${marked//$'\n'/ }")
        peak=$((kib > peak ? kib : peak)) sum=0
        for ticks in "${of_step[@]}"; do sum=$((sum + ticks)); done
        printf -v line '%15d %15d' "$peak" "$sum"
        [[ $line == "$last" ]] || { echo "$line" 1<>"$folder/used.$number" && last=$line; }
    done
}

# Sets $ticks to the CPU time of all the children that this shell has waited for.
count_ticks() {
    local stat
    read -r stat <"/proc/$BASHPID/stat"
    read -ra stat <<<"${stat##*) }"
    ticks=$((stat[13] + stat[14]))
}

# Sets $usage to "MIB PERCENT", for a job that took $1 ms and whose script took $2 ticks. Linux
# counts 100 ticks a second.
sum_usage() {
    local kib=0 ticks=0 cpus=${SLURM_CPUS_ON_NODE:-${node_cpus:-1}}

    read -r kib ticks <"$folder/used.$number"
    usage="$(((kib + 1023) / 1024)) $(((ticks + $2) * 1000 * ${seats:-1} / ($1 * cpus + 1)))"
} 2>/dev/null
