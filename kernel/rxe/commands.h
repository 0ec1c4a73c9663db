/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* rxe's user ABI, for a device to speak. */
#ifndef ZROCE_RXE_COMMANDS_H
#define ZROCE_RXE_COMMANDS_H

#include "verbs/objects.h"

extern const struct zroce_foreign_abi zroce_rxe_abi;

#endif
