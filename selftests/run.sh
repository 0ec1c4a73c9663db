#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# run.sh [WORD]...: run the selftests that list.sh names, each in a guest of its own,
# and end with "N passed, N failed". See Documentation/testing.md.
set -u
cd "$(dirname "$(readlink -f "$0")")/.." || exit
. selftests/lib/options.sh
export KERNEL=${KERNEL:-6.12}
export ZROCE_SEED=${ZROCE_SEED:-$((RANDOM << 15 | RANDOM))}

kernel_of() { [[ $1 == *@* ]] && echo "${1#*@}" || echo "$KERNEL"; }

log_of() {
	local kernel

	kernel=$(kernel_of "$1")
	echo "build/logs/${kernel##*/}/${1%@*}.log"
}

# prepare ARGUMENT...: the kernel that the last --kernel names, and its module.
prepare() {
	local kernel

	while (($#)); do
		[ "$1" != --kernel ] || kernel=$2
		shift
	done
	[[ $kernel == */* ]] || kernel=$(tools/guest/kernel.sh "$kernel") || return
	tools/guest/module.sh "$kernel" . >/dev/null
}

# launch TEST[@KERNEL]: its TAP, with a failure added if it does not end properly.
launch() {
	local test=${1%@*} log kernel flags runner=() limit status faults
	local TIMEFORMAT="# $1 took %0R s, and %0U + %0S s of CPU"

	log=$(log_of "$1") kernel=$(kernel_of "$1") limit=$(option "$test" timeout 600)
	if [ "$(option "$test" host 0)" != 1 ]; then
		read -ra flags <<<"$(option "$test" flags '')"
		runner=(env PATH=/usr/local/bin:/usr/bin:/bin tools/zroce run --hosts 0 --cpus 1
			--kernel "$kernel" "${flags[@]}")
		# Getting a kernel and building for it are not on the test's clock.
		prepare "${runner[@]}"
		runner+=(--)
	fi
	echo "# $1"
	{
		time KERNEL=$kernel timeout -k 10 "$limit" "${runner[@]}" "selftests/$test.sh" \
			</dev/null 2>&1 | tee "$log"
		status=${PIPESTATUS[0]}
	} 2>&1
	faults=$(TEST=$1 STATUS=$status LIMIT=$limit MAY_SKIP=$(option "$test" may_skip '') \
		awk -f selftests/lib/verdict.awk "$log") || faults="not ok - $1 could not be judged"
	# The test's last line may lack its end.
	[ -z "$faults" ] || printf '\n%s\n' "$faults" | tee -a "$log"
}

# A test's output comes in one piece when others run beside it.
launch_all() {
	local test output

	for test; do
		if ((jobs == 1)); then
			launch "$test"
			continue
		fi
		while (($(jobs -rp | wc -l) >= jobs)); do
			wait -n
		done
		{
			output=$(launch "$test")
			flock build/logs cat <<<"$output"
		} &
	done
	wait
}

# The longest start first, so that no core idles at the end. Their time limits tell them apart.
longest_first() {
	local test

	for test; do
		echo "$(option "${test%@*}" timeout 600) $test"
	done | sort -snrk1,1 | cut -d' ' -f2-
}

# A suite takes every core for which there is a guest's worth of memory.
default_jobs() {
	[[ ${1:-quick} =~ ^(quick|rest|all)$ ]] || { echo 1 && return; }
	awk -v cores="$(nproc)" '/^MemAvailable/ { guests = int($2 / 3000000) }
		END { print (guests < 1 ? 1 : guests < cores ? guests : cores) }' /proc/meminfo
}

summarise() {
	awk '
		/^(ok|1\.\.0) (.* )?# SKIP/ { skipped++; next }
		/^ok( |$)/ { passed++ }
		/^not ok( |$)/ { failed++; print "FAILED " FILENAME ": " $0 }
		END {
			if (failed)
				print "FAILED with ZROCE_SEED=" ENVIRON["ZROCE_SEED"]
			if (skipped)
				print skipped " skipped"
			printf "%d passed, %d failed\n", passed, failed
			exit failed > 0
		}' "$@"
}

names=$(selftests/list.sh "$@") || exit
mapfile -t tests <<<"$names"
jobs=${JOBS:-$(default_jobs "$@")}
((jobs == 1)) || mapfile -t tests < <(longest_first "${tests[@]}")
logs=()
for test in "${tests[@]}"; do
	logs+=("$(log_of "$test")")
	mkdir -p "${logs[-1]%/*}"
	echo "not ok - $test did not run" >"${logs[-1]}"
done
echo "# ZROCE_SEED=$ZROCE_SEED"
launch_all "${tests[@]}"
summarise "${logs[@]}"
