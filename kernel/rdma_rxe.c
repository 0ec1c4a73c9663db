// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The module rdma_rxe, which adds zroce devices for "rdma link add ... type rxe".
 *
 * Stock librxe drives only devices with rxe's driver id, and the kernel's rxe
 * takes every such device for its own. Having its name keeps that module out.
 */
#include <linux/kmod.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_netlink.h>

#include "main.h"

#if IS_BUILTIN(CONFIG_RDMA_RXE)
#error "rdma_rxe cannot replace an rxe that is built into the kernel"
#endif

static struct rdma_link_ops link_ops = {
	.type = "rxe",
};

static int __init rdma_rxe_init(void)
{
	/* With a dependency, "modprobe -r rdma_rxe" would unload zroce and its own devices. */
	link_ops.newlink = symbol_request(zroce_rxe_newlink);
	if (!link_ops.newlink) {
		pr_err("rdma_rxe: cannot load zroce, which this module stands for; install both for this kernel\n");
		return -ENOENT;
	}
	rdma_link_register(&link_ops);
	pr_info("rdma_rxe: links of type rxe are zroce devices\n");
	return 0;
}

static void __exit rdma_rxe_exit(void)
{
	rdma_link_unregister(&link_ops);
	ib_unregister_driver(RDMA_DRIVER_RXE);
	symbol_put(zroce_rxe_newlink);
}

module_init(rdma_rxe_init);
module_exit(rdma_rxe_exit);

MODULE_DESCRIPTION("zroce devices for links of type rxe");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_RDMA_LINK("rxe");
