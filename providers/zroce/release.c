// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * libibverbs changes its private layouts without always changing the version of
 * its private symbols, so the dynamic linker can pair us with a library that
 * would call the wrong functions. Its real file name tells which release it is.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "zroce.h"

static bool matches;

static void compare_releases(void)
{
	char path[PATH_MAX] = "libibverbs";
	Dl_info library;
	int release;

	if (!dladdr(verbs_set_ops, &library) || !realpath(library.dli_fname, path) ||
	    sscanf(basename(path), "libibverbs.so.1.%*d.%d", &release) != 1) {
		fprintf(stderr, "zroce: cannot tell the release of rdma-core from the name %s.\n",
			path);
		fprintf(stderr, "zroce: keep that file's full name, libibverbs.so.1.N.%d.N.\n",
			RDMA_CORE_RELEASE);
		return;
	}
	matches = release == RDMA_CORE_RELEASE;
	if (matches)
		return;
	fprintf(stderr, "zroce: the provider was built for rdma-core %d, but %s is release %d.\n",
		RDMA_CORE_RELEASE, path, release);
	fprintf(stderr, "zroce: build it for that library with `make provider PREFIX=...`.\n");
}

/* Says why not, once. */
bool zroce_release_matches(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, compare_releases);
	return matches;
}
