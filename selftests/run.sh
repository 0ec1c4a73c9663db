#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# run.sh [GROUP | GROUP/NAME]...: run selftests, each in a guest of its own,
# and end with "N passed, N failed". KERNEL chooses the guest's kernel, and
# JOBS how many tests run at once. See Documentation/testing.md.
set -u
cd "$(dirname "$(readlink -f "$0")")/.." || exit
export KERNEL=${KERNEL:-6.12}
logs=build/logs/${KERNEL##*/}

# option TEST KEY DEFAULT: from the group's settings, where NAME.KEY beats KEY.
option() {
	local key value found=$3 settings=selftests/${1%/*}/settings

	[ -e "$settings" ] || settings=/dev/null
	while IFS='=' read -r key value; do
		case $key in
		"$2") found=$value ;;
		"${1#*/}.$2") found=$value && break ;;
		esac
	done <"$settings"
	echo "$found"
}

# launch TEST: its TAP, with a failure added if it does not end properly.
launch() {
	local test=$1 log=$logs/$1.log start=$SECONDS flags runner=() limit status

	limit=$(option "$test" timeout 600)
	if [ "$(option "$test" host 0)" != 1 ]; then
		read -ra flags <<<"$(option "$test" flags '')"
		runner=(env PATH=/usr/local/bin:/usr/bin:/bin tools/zroce run --hosts 0 --cpus 1
			--kernel "$KERNEL" "${flags[@]}")
		# Getting a kernel and building for it are not on the test's clock.
		prepare "${runner[@]}"
		runner+=(--)
	fi
	echo "# $test"
	timeout -k 10 "$limit" "${runner[@]}" "selftests/$test.sh" </dev/null 2>&1 | tee "$log"
	status=${PIPESTATUS[0]}
	case $status in
	0) grep -q '^1\.\.[1-9]' "$log" || echo "not ok - $test reported no results" ;;
	4) grep -q '^ok.*# SKIP' "$log" || echo "ok - $test # SKIP" ;;
	124 | 137) echo "not ok - $test did not end within $limit s" ;;
	125) echo "not ok - $test: the guest failed, or its kernel complained" ;;
	*) grep -q '^not ok' "$log" || echo "not ok - $test exited with status $status" ;;
	esac >"$log.end"
	tee -a "$log" <"$log.end"
	rm "$log.end"
	echo "# $test took $((SECONDS - start)) s"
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

# A test's output comes in one piece when others run beside it.
launch_all() {
	local test output

	for test; do
		mkdir -p "$logs/${test%/*}"
		echo "not ok - $test did not run" >"$logs/$test.log"
		if ((${JOBS:-1} == 1)); then
			launch "$test"
			continue
		fi
		while (($(jobs -rp | wc -l) >= JOBS)); do
			wait -n
		done
		{
			output=$(launch "$test")
			flock "$logs" cat <<<"$output"
		} &
	done
	wait
}

summarise() {
	local files=("${@/#/$logs/}")

	awk -v logs="$logs/" '
		/^ok.*# SKIP/ { skipped++; next }
		/^ok( |$)/ { passed++ }
		/^not ok( |$)/ { failed++; print "FAILED " FILENAME ": " $0 }
		END {
			if (skipped)
				print skipped " skipped"
			printf "%d passed, %d failed\n", passed, failed
			exit failed > 0
		}' "${files[@]/%/.log}"
}

tests=()
for wanted in "${@:-*}"; do
	[[ $wanted == */* ]] || wanted+='/*'
	count=${#tests[@]}
	# shellcheck disable=SC2231
	for file in selftests/${wanted%.sh}.sh; do
		file=${file#selftests/}
		[ ! -x "selftests/$file" ] || tests+=("${file%.sh}")
	done
	if ((${#tests[@]} == count)); then
		echo "no test matches selftests/$wanted.sh" >&2
		exit 2
	fi
done

launch_all "${tests[@]}"
summarise "${tests[@]}"
