/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The shim plays the newest kernel, which lacks nothing. */
