#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Build the RPM packages into build/, for this machine's release of rdma-core.
set -euo pipefail
# shellcheck source=tools/packaging/stage.sh
. "$(dirname "$(readlink -f "$0")")/stage.sh"

options=(--define "_topdir $stage" --define "_sourcedir $stage" --define "zroce_version $version")
# Elsewhere, rpm's database does not know what is installed.
rpm -q rpm &>/dev/null || options+=(--nodeps)
tar -C "$stage" -czf "$source.tar.gz" "${source##*/}"
quietly rpmbuild -bb "${options[@]}" tools/packaging/zroce.spec
deliver "$stage"/RPMS/*/*.rpm
