# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(addprefix build/selftests/accel/,misuse rings triggers): build/tools/examples/stand_in.o
