#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# packages.sh FILE...: install those Debian packages listed in the files that
# are missing, saying which. It never installs a kernel.
set -euo pipefail

say() { echo "zroce: $*" >&2; }

wanted=$(sed 's/#.*//' "$@" | xargs -n1 | sort -u)
if ! command -v dpkg-query >/dev/null; then
	say "not Debian, so installing nothing; you need the equivalents of: ${wanted//$'\n'/ }"
	exit 0
fi
# shellcheck disable=SC2016
mapfile -t missing < <(comm -23 <(echo "$wanted") \
	<(dpkg-query -Wf '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u))
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600
     -o Dpkg::Use-Pty=0 --no-install-recommends --no-remove)
if [ "$(id -u)" != 0 ]; then
	if ! command -v sudo >/dev/null; then
		say "as root, run: apt-get install --no-install-recommends ${missing[*]}"
		exit 1
	fi
	apt=(sudo "${apt[@]}")
fi
say "installing with apt-get: ${missing[*]}"
"${apt[@]}" update
if "${apt[@]}" --simulate install "${missing[@]}" | grep '^Inst linux-image' >&2; then
	say "stopping, because that would install a kernel on this machine"
	exit 1
fi
"${apt[@]}" install "${missing[@]}" >/dev/null
