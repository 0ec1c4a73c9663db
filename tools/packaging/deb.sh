#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Build the Debian packages into build/, for this machine's release of rdma-core.
set -euo pipefail
# shellcheck source=tools/packaging/stage.sh
. "$(dirname "$(readlink -f "$0")")/stage.sh"

cp -r tools/packaging/debian "$source"
cat >"$source/debian/changelog" <<EOF
zroce ($version) unstable; urgency=medium

  * Built from the source of zroce $version.

 -- $(sed -n 's/^Maintainer: //p' tools/packaging/debian/control)  $(date -R)
EOF
cat LICENSE - LICENSE.Linux-OpenIB >"$source/debian/copyright" <<EOF

On Debian, the GPL is in /usr/share/common-licenses/GPL-2.

EOF
quietly env -C "$source" dpkg-buildpackage --build=binary --no-sign
deliver "$stage"/*.deb
