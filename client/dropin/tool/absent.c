#include "client/dropin/tool/absent.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ZFS_SUPER_MAGIC 0x2fc12fc1

/* An overlay's folder has the times of one layer alone, and a network's or FUSE's may have any. */
static bool keeps_times(const char *folder, uint64_t device)
{
	static const long kinds[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
				      ZFS_SUPER_MAGIC, TMPFS_MAGIC };
	static _Atomic uint64_t last_faithful;
	struct statfs info;

	if (device != last_faithful && statfs(folder, &info) == 0)
		for (size_t i = 0; i < COUNT(kinds); i++)
			if (info.f_type == kinds[i])
				last_faithful = device;
	return device == last_faithful;
}

/* Clears `*lasts` if an entry could come into sight without a change of the folder. */
static bool lacks_all(const char *folder, const char *entries, bool *lasts)
{
	const int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool lacks = fd >= 0 || errno == ENOENT || errno == ENOTDIR || errno == EACCES;
	struct statx info;
	struct path entry;

	*lasts = fd >= 0 && statx(fd, "", AT_EMPTY_PATH, 0, &info) == 0 &&
		 !(info.stx_attributes & STATX_ATTR_ENCRYPTED);
	for (struct bytes rest = bytes_of(entries), each;
	     fd >= 0 && lacks && bytes_split(&rest, '/', &each);) {
		lacks = path_format(&entry, "%.*s", BYTES_ARGS(each)) &&
			fstatat(fd, entry.text, &(struct stat){}, AT_SYMLINK_NOFOLLOW) < 0;
		*lasts &= errno == ENOENT;
	}
	if (fd >= 0)
		close(fd);
	return lacks;
}

struct fact absent_look(const char *name, const char *folder, const char *entries, bool with_digest)
{
	const struct fact before = fact_look(folder);
	struct fact fact = { FACT_FILE, false, before.stamp, digest_of(bytes_of(name)) };
	bool lasts = before.kind == FACT_FOLDER && before.stamp.ctime &&
		     keeps_times(folder, before.stamp.device);

	/* The daemon remembers a digest for each stamp, so each list of entries has its own. */
	fact.stamp.size = 0;
	memcpy(&fact.stamp.mtime, &fact.digest, sizeof(fact.stamp.mtime));
	if (lasts && !with_digest)
		return fact;

	bool stays_hidden;

	if (!lacks_all(folder, entries, &stays_hidden))
		return (struct fact){ FACT_FILE, true };
	if (!lasts || !stays_hidden || !stamp_holds(folder, &before.stamp))
		fact.stamp = (struct stamp){};
	fact.has_digest = true;
	return fact;
}
