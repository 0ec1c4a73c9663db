// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection, thread, parent and XRC domains, and address handles. */
#include "zroce.h"

static void add_users(int *users, int count)
{
	__atomic_fetch_add(users, count, __ATOMIC_ACQ_REL);
}

static bool in_use(const int *users)
{
	return __atomic_load_n(users, __ATOMIC_ACQUIRE);
}

void zroce_pd_get(struct ibv_pd *pd)
{
	add_users(&to_zpd(pd)->users, 1);
}

void zroce_pd_put(struct ibv_pd *pd)
{
	add_users(&to_zpd(pd)->users, -1);
}

static struct ibv_pd *alloc_pd(struct ibv_context *context)
{
	struct zroce_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp resp = {};
	struct ibv_alloc_pd cmd = {};
	int err;

	if (!pd)
		return NULL;
	err = ibv_cmd_alloc_pd(context, &pd->ibv, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? zroce_fail(pd, err) : &pd->ibv;
}

/* The handle is checked when it is first used. */
static struct ibv_pd *import_pd(struct ibv_context *context, uint32_t handle)
{
	struct zroce_pd *pd = calloc(1, sizeof(*pd));

	if (!pd)
		return NULL;
	pd->ibv = (struct ibv_pd){ .context = context, .handle = handle };
	return &pd->ibv;
}

static void unimport_pd(struct ibv_pd *pd)
{
	free(pd);
}

/* The rings are the kernel's memory, so the caller's allocators are never needed. */
static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr)
{
	const uint32_t known = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			       IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT;
	struct zroce_pd *pd;

	if (attr->comp_mask & ~known)
		return zroce_fail(NULL, EOPNOTSUPP);
	if (!attr->pd || attr->pd->context != context || (attr->td && attr->td->context != context))
		return zroce_fail(NULL, EINVAL);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	pd->ibv = *attr->pd;
	pd->protection = to_zpd(attr->pd);
	zroce_pd_get(attr->pd);
	pd->td = (struct zroce_td *)attr->td;
	if (pd->td)
		add_users(&pd->td->users, 1);
	return &pd->ibv;
}

static int dealloc_pd(struct ibv_pd *ibv_pd)
{
	struct zroce_pd *pd = to_zpd(ibv_pd);

	if (in_use(&pd->users))
		return errno = EBUSY;
	if (pd->protection) {
		zroce_pd_put(&pd->protection->ibv);
		if (pd->td)
			add_users(&pd->td->users, -1);
	} else {
		int err = ibv_cmd_dealloc_pd(ibv_pd);

		if (err)
			return err;
	}
	free(pd);
	return 0;
}

static struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct zroce_td *td;

	if (attr->comp_mask)
		return zroce_fail(NULL, EINVAL);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->ibv.context = context;
	return &td->ibv;
}

static int dealloc_td(struct ibv_td *td)
{
	if (in_use(&((struct zroce_td *)td)->users))
		return errno = EBUSY;
	free(td);
	return 0;
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct verbs_xrcd *xrcd = calloc(1, sizeof(*xrcd));
	struct ib_uverbs_open_xrcd_resp resp = {};
	struct ibv_open_xrcd cmd = {};
	int err;

	if (!xrcd)
		return NULL;
	err = ibv_cmd_open_xrcd(context, xrcd, sizeof(*xrcd), attr, &cmd, sizeof(cmd),
				&resp, sizeof(resp));
	return err ? zroce_fail(xrcd, err) : &xrcd->xrcd;
}

static int close_xrcd(struct ibv_xrcd *xrcd)
{
	int err = ibv_cmd_close_xrcd((struct verbs_xrcd *)xrcd);

	if (!err)
		free(xrcd);
	return err;
}

static struct ibv_ah *create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct zroce_ah *ah = calloc(1, sizeof(*ah));
	struct {
		struct ib_uverbs_create_ah_resp core;
		struct zroce_create_ah_resp driver;
	} resp = {};
	int err;

	if (!ah)
		return NULL;
	err = ibv_cmd_create_ah(pd, &ah->ibv, attr, &resp.core, sizeof(resp));
	if (err)
		return zroce_fail(ah, err);
	ah->number = resp.driver.ah_number;
	return &ah->ibv;
}

static int destroy_ah(struct ibv_ah *ah)
{
	int err = ibv_cmd_destroy_ah(ah);

	if (!err)
		free(ah);
	return err;
}

const struct verbs_context_ops zroce_domain_ops = {
	.alloc_parent_domain = alloc_parent_domain,
	.alloc_pd = alloc_pd,
	.alloc_td = alloc_td,
	.close_xrcd = close_xrcd,
	.create_ah = create_ah,
	.dealloc_pd = dealloc_pd,
	.dealloc_td = dealloc_td,
	.destroy_ah = destroy_ah,
	.import_pd = import_pd,
	.open_xrcd = open_xrcd,
	.unimport_pd = unimport_pd,
};
