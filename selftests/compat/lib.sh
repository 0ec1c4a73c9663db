# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The first release, from git's history. Its provider and its peers must go on working.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

RELEASE=ff57eee3c01bde0bf6545d2371d475b984d43638
old=$PWD/build/compat/$RELEASE
unset MAKEFLAGS

[ "$(git rev-parse --is-shallow-repository)" = false ] || git cat-file -e "$RELEASE" ||
	skip_all "this copy has no history"

unpack_release() {
	[ ! -e "$old/.unpacked" ] || return 0
	git archive "$RELEASE" | tar -xC "$old" && touch "$old/.unpacked"
}

# in_release COMMAND...: run it at the top of that source. Tests side by side take turns.
in_release() (
	mkdir -p "$old" && exec 9>"$old/.lock" && flock 9 && unpack_release && cd "$old" && "$@"
)

# guest OPTION... -- COMMAND...
guest() { tools/zroce run --hosts 0 --cpus 1 --kernel "${KERNEL:-6.12}" "$@"; }
