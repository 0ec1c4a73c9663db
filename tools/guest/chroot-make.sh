#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make(1) with the toolchain beside this script as /usr. Every other path
# stays this machine's, and the mount is private to the command.
set -eu
toolchain=$(dirname "$(readlink -f "$0")")/toolchain
as_root=()
[ "$(id -u)" = 0 ] || as_root=(--map-root-user)
# shellcheck disable=SC2016
exec unshare "${as_root[@]}" --mount sh -ec '
	mount --bind "$0/usr" /usr
	PATH=/usr/bin exec make "$@"' "$toolchain" "$@"
