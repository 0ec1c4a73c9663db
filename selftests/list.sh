#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# list.sh [--packages] [WORD]...: print the tests that the words name, or their lists of packages.
# A word is GROUP, GROUP/NAME, GROUP/NAME@KERNEL, or a suite: quick (the default), rest or all.
set -u
cd "$(dirname "$(readlink -f "$0")")/.." || exit
. selftests/lib/options.sh

# matching GROUP[/NAME]: either may be a pattern.
matching() {
	local wanted=${1%.sh} file

	[[ $wanted == */* ]] || wanted+='/*'
	# shellcheck disable=SC2231
	for file in selftests/$wanted.sh; do
		file=${file#selftests/}
		[ ! -x "selftests/$file" ] || echo "${file%.sh}"
	done
}

quick() {
	local word

	while read -r word; do
		[[ $word != [a-z]* ]] || matching "$word"
	done <selftests/quick
}

all() {
	local test kernel

	for test in $(matching '*'); do
		echo "$test"
		for kernel in $(option "$test" kernels ''); do
			[ "$kernel" = "${KERNEL:-6.12}" ] || echo "$test@$kernel"
		done
	done
}

named() {
	case $1 in
	quick | all) "$1" ;;
	rest) all | grep -vxFf <(quick) ;;
	*@*) matching "${1%@*}" | awk -v kernel="${1#*@}" '{ print $0 "@" kernel }' ;;
	*) matching "$1" ;;
	esac
}

packages=
[ "${1:-}" != --packages ] || { packages=yes && shift; }
tests=
for word in "${@:-quick}"; do
	found=$(named "$word")
	if [ -z "$found" ]; then
		echo "no test matches $word" >&2
		exit 2
	fi
	tests+=$found$'\n'
done
if [ -z "$packages" ]; then
	printf %s "$tests" | awk '!seen[$0]++'
	exit
fi
cut -d/ -f1 <<<"$tests" | sort -u | while read -r group; do
	[ ! -e "selftests/$group/packages" ] || echo "selftests/$group/packages"
done
