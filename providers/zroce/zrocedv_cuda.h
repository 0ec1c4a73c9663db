/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * zroce for CUDA programs: mapping rings and counters into the GPU, and posting
 * from a warp or a block. See zrocedv_cuda(7).
 */
#ifndef ZROCEDV_CUDA_H
#define ZROCEDV_CUDA_H

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>
#include <cuda_runtime.h>

#include "zrocedv_accel.h"

#ifdef __cplusplus
extern "C" {
#endif
/* As in zrocedv.h, which would bring in the verbs headers. */
struct zrocedv_counter;
struct zroce_counter *zrocedv_hand_over_counter(struct zrocedv_counter *counter);
#ifdef __cplusplus
}
#endif

/* A list of what has been mapped or allocated. An empty one is a null pointer. */
struct zrocedv_cuda_maps {
	struct zrocedv_cuda_maps *next;
	char *start;
	size_t size;			/* 0 for the GPU's own memory */
};

/* A QP's rings as the GPU sees them. */
struct zrocedv_cuda_qp {
	struct zrocedv_wq sq, rq;
	struct zrocedv_poster *poster;	/* of sq */
};

static inline cudaError_t __zrocedv_cuda_release(char *start, size_t size)
{
	return size ? cudaHostUnregister(start) : cudaFree(start);
}

static inline cudaError_t
__zrocedv_cuda_remember(struct zrocedv_cuda_maps **maps, char *start, size_t size)
{
	struct zrocedv_cuda_maps *map = (struct zrocedv_cuda_maps *)malloc(sizeof(*map));

	if (!map) {
		__zrocedv_cuda_release(start, size);
		return cudaErrorMemoryAllocation;
	}
	map->next = *maps;
	map->start = start;
	map->size = size;
	*maps = map;
	return cudaSuccess;
}

/* Undo the whole list. Call this when no kernel uses it, and before its objects are destroyed. */
static inline cudaError_t zrocedv_cuda_unmap(struct zrocedv_cuda_maps **maps)
{
	cudaError_t first = cudaSuccess;

	while (*maps) {
		struct zrocedv_cuda_maps *map = *maps;
		cudaError_t error = __zrocedv_cuda_release(map->start, map->size);

		first = first ? first : error;
		*maps = map->next;
		free(map);
	}
	return first;
}

/* CUDA pins whole pages, and each only once, so pages that the list has are used again. */
static inline cudaError_t
zrocedv_cuda_map(struct zrocedv_cuda_maps **maps, void *memory, size_t size, void **on_gpu)
{
	size_t page = sysconf(_SC_PAGESIZE), offset = (uintptr_t)memory % page;
	struct zrocedv_cuda_maps *map = *maps;
	char *start = (char *)memory - offset;
	cudaError_t error;

	if (!size)
		return cudaErrorInvalidValue;
	size = (offset + size + page - 1) / page * page;
	while (map && (start < map->start || start + size > map->start + map->size))
		map = map->next;
	if (!map) {
		error = cudaHostRegister(start, size, cudaHostRegisterMapped);
		if (!error)
			error = __zrocedv_cuda_remember(maps, start, size);
		if (error)
			return error;
		map = *maps;
	}
	error = cudaHostGetDevicePointer(on_gpu, map->start, 0);
	if (!error)
		*on_gpu = (char *)*on_gpu + ((char *)memory - map->start);
	return error;
}

static inline size_t __zrocedv_cuda_span(const struct zrocedv_wq *first,
					 const struct zrocedv_wq *last)
{
	return (char *)last->slots + (size_t)last->slot_count * last->slot_size -
	       (char *)first->control;
}

static inline struct zrocedv_wq __zrocedv_cuda_moved(const struct zrocedv_wq *wq, void *control)
{
	struct zrocedv_wq moved = *wq;

	moved.control = (struct zroce_wq_control *)control;
	moved.slots = moved.control + 1;
	return moved;
}

static inline cudaError_t __zrocedv_cuda_poster(struct zrocedv_cuda_maps **maps,
						const struct zrocedv_wq *sq,
						struct zrocedv_cuda_qp *on_gpu)
{
	size_t size = zrocedv_poster_size(sq);
	struct zrocedv_poster *poster = (struct zrocedv_poster *)malloc(size);
	cudaError_t error;

	if (!poster)
		return cudaErrorMemoryAllocation;
	zrocedv_poster_init(poster, sq);
	poster->wq = on_gpu->sq;
	error = cudaMalloc((void **)&on_gpu->poster, size);
	if (!error)
		error = __zrocedv_cuda_remember(maps, (char *)on_gpu->poster, 0);
	if (!error)
		error = cudaMemcpy(on_gpu->poster, poster, size, cudaMemcpyHostToDevice);
	/* The copy may still be under way, and a kernel in another stream would not wait for it. */
	if (!error)
		error = cudaStreamSynchronize(0);
	free(poster);
	return error;
}

/* @sq and @rq are from zrocedv_query_qp(). @rq may be null, and then @sq may be an SRQ's ring. */
static inline cudaError_t
zrocedv_cuda_map_qp(struct zrocedv_cuda_maps **maps, const struct zrocedv_wq *sq,
		    const struct zrocedv_wq *rq, struct zrocedv_cuda_qp *on_gpu)
{
	const struct zrocedv_wq none = { NULL, NULL, 0, 0 };
	const struct zrocedv_wq *last = rq && rq->slot_count ? rq : sq;
	cudaError_t error;
	void *start;

	/* The receive ring follows the send ring, and may share a page with it. */
	error = zrocedv_cuda_map(maps, sq->control, __zrocedv_cuda_span(sq, last), &start);
	if (error)
		return error;
	on_gpu->sq = __zrocedv_cuda_moved(sq, start);
	start = (char *)start + ((char *)last->control - (char *)sq->control);
	on_gpu->rq = last == sq ? none : __zrocedv_cuda_moved(rq, start);
	return __zrocedv_cuda_poster(maps, sq, on_gpu);
}

static inline cudaError_t zrocedv_cuda_map_cq(struct zrocedv_cuda_maps **maps,
					      const struct zrocedv_cq *cq,
					      struct zrocedv_cq *on_gpu)
{
	size_t size = sizeof(*cq->control) + (size_t)cq->slot_count * cq->slot_size;
	void *start;
	cudaError_t error = zrocedv_cuda_map(maps, cq->control, size, &start);

	if (error)
		return error;
	*on_gpu = *cq;
	on_gpu->control = (struct zroce_cq_control *)start;
	on_gpu->slots = (struct zroce_cqe *)(on_gpu->control + 1);
	return cudaSuccess;
}

/* A counter that the GPU only reads. */
static inline cudaError_t zrocedv_cuda_map_counter(struct zrocedv_cuda_maps **maps,
						   const struct zroce_counter *values,
						   const struct zroce_counter **on_gpu)
{
	return zrocedv_cuda_map(maps, (void *)values, sizeof(*values), (void **)on_gpu);
}

/* A counter that only the GPU writes. One that is attached to a QP is refused. */
static inline cudaError_t zrocedv_cuda_take_counter(struct zrocedv_cuda_maps **maps,
						    struct zrocedv_counter *counter,
						    struct zroce_counter **on_gpu)
{
	struct zroce_counter *values = zrocedv_hand_over_counter(counter);

	if (!values)
		return cudaErrorNotPermitted;
	return zrocedv_cuda_map(maps, values, sizeof(*values), (void **)on_gpu);
}

#ifdef __CUDACC__
static inline __device__ __u32 __zrocedv_thread(void)
{
	return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

static inline __device__ __u32 __zrocedv_threads(void)
{
	return blockDim.x * blockDim.y * blockDim.z;
}

static inline __device__ __u32 __zrocedv_place_among(__u32 lanes)
{
	return __popc(lanes & ((1U << __zrocedv_thread() % 32) - 1));
}

/* Reserve @count slots, and wait until they may be filled. */
static inline __device__ enum zrocedv_result
zrocedv_thread_reserve(struct zrocedv_poster *poster, __u32 count, __u32 *index)
{
	enum zrocedv_result result = zrocedv_poster_reserve(poster, count, index);

	if (result)
		return result;
	while ((result = zrocedv_poster_room(poster, *index, count)) == ZROCEDV_AGAIN)
		__nanosleep(200);
	return result;
}

/* All the @lanes of a warp call this together, and each gets the index of a slot to fill. */
static inline __device__ enum zrocedv_result
zrocedv_warp_reserve(struct zrocedv_poster *poster, __u32 lanes, __u32 *index)
{
	__u32 place = __zrocedv_place_among(lanes), first = 0, result = 0;

	if (!place)
		result = zrocedv_thread_reserve(poster, __popc(lanes), &first);
	/* A shuffle does not order memory, and the others must not fill their slots sooner. */
	__syncwarp(lanes);
	*index = __shfl_sync(lanes, first, __ffs(lanes) - 1) + place;
	return (enum zrocedv_result)__shfl_sync(lanes, result, __ffs(lanes) - 1);
}

static inline __device__ void
zrocedv_warp_publish(struct zrocedv_poster *poster, __u32 lanes, __u32 index)
{
	__syncwarp(lanes);
	if (!__zrocedv_place_among(lanes))
		zrocedv_poster_publish(poster, index, __popc(lanes));
}

/* The same for all the threads of a block. */
static inline __device__ enum zrocedv_result
zrocedv_block_reserve(struct zrocedv_poster *poster, __u32 *index)
{
	__shared__ enum zrocedv_result outcome;
	__shared__ __u32 first;
	enum zrocedv_result result;

	if (!__zrocedv_thread())
		outcome = zrocedv_thread_reserve(poster, __zrocedv_threads(), &first);
	__syncthreads();
	result = outcome;
	*index = first + __zrocedv_thread();
	/* The next call, perhaps for another ring, writes these two again. */
	__syncthreads();
	return result;
}

static inline __device__ void zrocedv_block_publish(struct zrocedv_poster *poster, __u32 index)
{
	__syncthreads();
	if (!__zrocedv_thread())
		zrocedv_poster_publish(poster, index, __zrocedv_threads());
}
#endif

#endif
