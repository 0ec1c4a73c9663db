# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Reading a group's "settings" file.

# option GROUP/NAME KEY DEFAULT: NAME.KEY beats KEY.
option() {
	local key value found=$3 settings=selftests/${1%%/*}/settings

	[ -e "$settings" ] || settings=/dev/null
	while IFS='=' read -r key value; do
		case $key in
		"$2") found=$value ;;
		"${1#*/}.$2") found=$value && break ;;
		esac
	done <"$settings"
	echo "$found"
}
