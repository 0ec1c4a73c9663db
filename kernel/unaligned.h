/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel moved this header. */
#ifndef ZROCE_UNALIGNED_H
#define ZROCE_UNALIGNED_H

#include "probes.h"

#ifdef HAVE_LINUX_UNALIGNED
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#endif
