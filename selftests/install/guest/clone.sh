#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
. selftests/lib.sh
. selftests/install/helpers.sh
. selftests/install/guest/clean.sh

check "the guest starts without zroce" forget_zroce || finish
check "make install" make -C clone install || finish
mv clone elsewhere
try_installation
mv elsewhere clone
check "make uninstall" make -C clone uninstall
check "make uninstall again is harmless" make -C clone uninstall
try_removal
finish
