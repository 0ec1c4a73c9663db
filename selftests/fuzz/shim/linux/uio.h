/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#include <stddef.h>

struct kvec {
	void *iov_base;
	size_t iov_len;
};
