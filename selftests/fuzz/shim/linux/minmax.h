/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#define min_t(type, a, b) ((type)(a) < (type)(b) ? (type)(a) : (type)(b))
