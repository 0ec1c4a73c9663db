/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef BIT
#define BIT(n) (1UL << (n))
#endif
