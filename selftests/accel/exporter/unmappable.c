// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Any ioctl on /dev/unmappable gives a dma-buf that, like a GPU's, the CPU cannot map. */
#include <linux/dma-buf.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

static struct sg_table *map(struct dma_buf_attachment *attachment, enum dma_data_direction dir)
{
	return ERR_PTR(-ENXIO);
}

static void unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
		  enum dma_data_direction dir)
{
}

static void release(struct dma_buf *buffer)
{
}

static const struct dma_buf_ops buffer_ops = {
	.map_dma_buf = map,
	.unmap_dma_buf = unmap,
	.release = release,
};

static long export_buffer(struct file *file, unsigned int command, unsigned long arg)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *buffer;
	int fd;

	info.ops = &buffer_ops;
	info.size = PAGE_SIZE;
	info.flags = O_RDWR;
	info.priv = THIS_MODULE;
	buffer = dma_buf_export(&info);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	fd = dma_buf_fd(buffer, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(buffer);
	return fd;
}

static const struct file_operations file_ops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = export_buffer,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "unmappable",
	.fops = &file_ops,
};
module_misc_device(device);

MODULE_IMPORT_NS(DMA_BUF);
MODULE_DESCRIPTION("A dma-buf exporter for zroce's tests");
MODULE_LICENSE("Dual BSD/GPL");
