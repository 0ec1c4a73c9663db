// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* CUDA's memory calls on a CPU. Registered memory gets a second address, as it may on a GPU. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cuda_runtime.h"

static struct range {
	struct range *next;
	char *start, *alias;
	size_t size;
} *ranges;

const char *cudaGetErrorString(cudaError_t error)
{
	static const char *const texts[] = {
		"no error", "invalid value", "out of memory", "not permitted",
		"already registered", "not registered",
	};

	return texts[error];
}

static struct range **find(const char *start, size_t size)
{
	struct range **at = &ranges;

	while (*at && (start + size <= (*at)->start || start >= (*at)->start + (*at)->size))
		at = &(*at)->next;
	return at;
}

cudaError_t cudaHostRegister(void *memory, size_t size, unsigned int flags)
{
	struct range **at = find(memory, size);
	char *alias;

	if (*at)
		return cudaErrorHostMemoryAlreadyRegistered;
	alias = mremap(memory, 0, size, MREMAP_MAYMOVE);
	if (alias == MAP_FAILED || flags != cudaHostRegisterMapped)
		return cudaErrorInvalidValue;
	/* The module's pages cannot be faulted in at a second address, so they keep their own. */
	if (madvise(alias, size, MADV_POPULATE_WRITE)) {
		munmap(alias, size);
		alias = memory;
	}
	*at = malloc(sizeof(**at));
	if (!*at)
		return cudaErrorMemoryAllocation;
	**at = (struct range){ NULL, memory, alias, size };
	return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *memory)
{
	struct range **at = find(memory, 1), *range = *at;

	if (!range || range->start != memory)
		return cudaErrorHostMemoryNotRegistered;
	if (range->alias != range->start)
		munmap(range->alias, range->size);
	*at = range->next;
	free(range);
	return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **on_gpu, void *memory, unsigned int flags)
{
	const struct range *range = *find(memory, 1);

	if (!range || flags)
		return cudaErrorInvalidValue;
	*on_gpu = range->alias + ((char *)memory - range->start);
	return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t size)
{
	*memory = malloc(size);
	if (!*memory)
		return cudaErrorMemoryAllocation;
	/* A GPU's memory does not come cleared. */
	memset(*memory, 0xa5, size);
	return cudaSuccess;
}

cudaError_t cudaFree(void *memory)
{
	free(memory);
	return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, int kind __attribute__((unused)))
{
	memcpy(to, from, size);
	return cudaSuccess;
}
