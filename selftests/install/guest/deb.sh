#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
. selftests/lib.sh
. selftests/install/helpers.sh
. selftests/install/guest/clean.sh

# Compiling takes many minutes when emulated, so DKMS is told to take what it
# built from this package on the host. FULL_DKMS=1 compiles here all the same.
[ -n "${FULL_DKMS:-}" ] || echo "MAKE[0]=\"cp $PWD/zroce.ko . && true\"" >/etc/dkms/zroce.conf
echo "sign_file=/nonexistent" >/etc/dkms/framework.conf.d/unsigned.conf

check "the guest starts without zroce" forget_zroce || finish
check "the command alone installs" dpkg -i zroce_*.deb || finish
check "and says that the module is missing" says 1 'not installed for Linux' zroce up eth0
check "the DKMS package installs" dpkg -i zroce-dkms_*.deb || finish
check "DKMS has installed the module" says 0 "$(uname -r | tr + .).*: installed" dkms status zroce
check "check says that it is not loaded" says 1 'installed but not loaded' zroce check
try_installation
check "the packages are removed" dpkg -r zroce zroce-dkms
try_removal
finish
