/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#define READ_ONCE(x) (*(const volatile typeof(x) *)&(x))
#define fallthrough __attribute__((__fallthrough__))
