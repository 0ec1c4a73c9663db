# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The targets that a kselftest directory has. The rules are in build.mk.
#
#   make -C selftests                           build the tests
#   make -C selftests run_tests [T=...]         the same as "make test"
#   make -C selftests install INSTALL_PATH=DIR  a copy that runs on a host with zroce

MAKEFLAGS += --no-print-directory
INSTALL_PATH ?= ../build/kselftest

.PHONY: all run_tests install

all:
	+@$(MAKE) -C .. programs

run_tests:
	+@$(MAKE) -C .. test

install:
	+@$(MAKE) -C .. install-tests INSTALL_PATH="$$(realpath -m "$(INSTALL_PATH)")"
