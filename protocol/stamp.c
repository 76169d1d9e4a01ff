#include "protocol/stamp.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <time.h>

#include "protocol/digest.h"

#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE 0x4000U /* Linux 6.8 */
#endif

/* Some file systems keep times in steps of two seconds, within which a second change is unseen. */
constexpr int SETTLED_SECONDS = 2;

static uint64_t nanoseconds(int64_t seconds, int64_t rest)
{
	return (uint64_t)seconds * 1000000000 + (uint64_t)rest;
}

struct stamp stamp_of(const struct stat *info)
{
	return (struct stamp){ info->st_dev, info->st_ino, (uint64_t)info->st_size,
			       nanoseconds(info->st_mtim.tv_sec, info->st_mtim.tv_nsec),
			       nanoseconds(info->st_ctim.tv_sec, info->st_ctim.tv_nsec) };
}

/*
 * NFS and FUSE answer a plain stat() from memory, for up to a minute, while a compiler that opens
 * the file gets the server's. This asks the server, and costs nothing more on a local disk.
 */
static bool look(int folder, const char *name, struct statx *info, struct stamp *out)
{
	if (statx(folder, name,
		  AT_STATX_FORCE_SYNC | AT_NO_AUTOMOUNT | (folder == AT_FDCWD ? 0 : AT_EMPTY_PATH),
		  STATX_BASIC_STATS | STATX_MNT_ID_UNIQUE, info) < 0)
		return false;
	*out = (struct stamp){ makedev(info->stx_dev_major, info->stx_dev_minor), info->stx_ino,
			       info->stx_size,
			       nanoseconds(info->stx_mtime.tv_sec, info->stx_mtime.tv_nsec),
			       nanoseconds(info->stx_ctime.tv_sec, info->stx_ctime.tv_nsec) };
	return true;
}

bool stamp_take(const char *path, struct stamp *out)
{
	return look(AT_FDCWD, path, &(struct statx){}, out);
}

bool stamp_holds(const char *path, const struct stamp *stamp)
{
	struct stamp now;

	return stamp_take(path, &now) && stamps_equal(&now, stamp);
}

/* An overlay or FUSE may show an image too. */
static bool may_be_image(const char *path, uint64_t device)
{
	static const long kinds[] = { SQUASHFS_MAGIC, EROFS_SUPER_MAGIC_V1,  ISOFS_SUPER_MAGIC,
				      CRAMFS_MAGIC,   OVERLAYFS_SUPER_MAGIC, FUSE_SUPER_MAGIC };
	static _Atomic uint64_t last_image, last_other;
	struct statfs info;
	bool is_image = false;

	if (device == last_image)
		return true;
	if (device == last_other)
		return false;
	if (statfs(path, &info) < 0)
		return true;
	for (size_t i = 0; i < COUNT(kinds); i++)
		is_image |= info.f_type == kinds[i];
	*(is_image ? &last_image : &last_other) = device;
	return is_image;
}

/* A number for this one mounting; where the kernel has none, for this process's sight of it. */
static uint64_t mounting_of(const struct statx *info)
{
	struct timespec now;
	struct timespec since_boot;
	uint64_t parts[2];

	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	parts[0] = info->stx_mnt_id;
	parts[1] = (uint64_t)(now.tv_sec - since_boot.tv_sec - (now.tv_nsec < since_boot.tv_nsec));
	if (!(info->stx_mask & STATX_MNT_ID_UNIQUE))
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		memcpy(parts, (const void *)getauxval(AT_RANDOM), sizeof(parts));

	const struct digest digest =
		digest_of((struct bytes){ (const char *)parts, sizeof(parts) });

	memcpy(parts, &digest, sizeof(parts));
	return parts[0] >> 1;
}

mode_t stamp_take_lasting(int folder, const char *name, const char *path, struct stamp *out)
{
	struct statx info;

	if (!look(folder, name, &info, out))
		return 0;
	if (info.stx_ctime.tv_sec + SETTLED_SECONDS >= time(nullptr))
		out->ctime = 0;
	/* An image's maker chose its times, and the next image may have all the same numbers. */
	else if (!info.stx_ctime.tv_nsec && may_be_image(path, out->device))
		out->ctime ^= mounting_of(&info);
	return info.stx_mode;
}
