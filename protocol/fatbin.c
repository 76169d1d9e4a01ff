#include "protocol/fatbin.h"

#include <endian.h>

/* NVIDIA does not publish this layout. The tests check it against what nvcc writes. */
struct header {
	uint32_t magic;
	uint16_t version, header_size;
	uint64_t size;
};

struct entry_header {
	uint16_t kind, version;
	uint32_t header_size;
	uint64_t padded_size;
	uint32_t compressed_size, unused[2], arch, name[2];
	uint64_t flags, reserved, size;
};

constexpr int FLAG_LZ4 = 0x2000;
constexpr int FLAG_ZSTD = 0x8000;
constexpr int FLAG_A = 0x100000;
constexpr int FLAG_F = 0x200000;

bool is_fatbin(struct bytes bytes)
{
	return bytes_start_with(bytes, "\x50\xED\x55\xBA");
}

size_t fatbin_claimed_size(const void *fatbin)
{
	struct header header;

	memcpy(&header, fatbin, sizeof(header));
	return le16toh(header.header_size) + le64toh(header.size);
}

bool fatbin_open(struct bytes fatbin, struct bytes *entries)
{
	struct fatbin_entry unused;
	struct header header;

	if (fatbin.size < sizeof(header) || !is_fatbin(fatbin))
		return false;
	memcpy(&header, fatbin.data, sizeof(header));
	if (le16toh(header.header_size) > fatbin.size ||
	    le64toh(header.size) > fatbin.size - le16toh(header.header_size))
		return false;
	*entries =
		(struct bytes){ fatbin.data + le16toh(header.header_size), le64toh(header.size) };

	struct bytes rest = *entries;

	while (fatbin_next(&rest, &unused))
		continue;
	return !rest.size;
}

bool fatbin_next(struct bytes *entries, struct fatbin_entry *out)
{
	struct entry_header header;

	if (entries->size < sizeof(header))
		return false;
	memcpy(&header, entries->data, sizeof(header));

	const uint64_t flags = le64toh(header.flags);
	const size_t start = le32toh(header.header_size);
	const uint64_t padded = le64toh(header.padded_size);
	const bool compressed = flags & (FLAG_LZ4 | FLAG_ZSTD);

	if (start < sizeof(header) || start > entries->size || padded > entries->size - start ||
	    (compressed && le32toh(header.compressed_size) > padded))
		return false;
	*out = (struct fatbin_entry){
		.kind = le16toh(header.kind),
		.compression = flags & FLAG_ZSTD ? FATBIN_ZSTD
			       : compressed      ? FATBIN_LZ4
						 : FATBIN_PLAIN,
		.arch = { le32toh(header.arch), (char)(flags & FLAG_A   ? 'a'
						       : flags & FLAG_F ? 'f'
									: 0) },
		.stored = { entries->data + start,
			    compressed ? le32toh(header.compressed_size) : padded },
		.size = compressed ? le64toh(header.size) : padded,
	};
	*entries = bytes_after(*entries, start + padded);
	return true;
}

/* Higher is better, and 0 cannot serve. */
static unsigned merit(const struct fatbin_entry *entry, struct arch target, bool prefer_cubin)
{
	const bool is_cubin = entry->kind == FATBIN_CUBIN;
	const bool serves = is_cubin || entry->arch.suffix
				    ? arch_runs_on(entry->arch, target.number)
				    : entry->arch.number <= target.number;
	const unsigned rank = is_cubin && entry->arch.number == target.number ? 3
			      : is_cubin == prefer_cubin                      ? 2
									      : 1;

	if (!serves || (!is_cubin && entry->kind != FATBIN_PTX))
		return 0;
	return rank * 100000 + entry->arch.number * 2 + (entry->arch.suffix != 0);
}

bool fatbin_choose(struct bytes entries, struct arch target, bool prefer_cubin,
		   struct fatbin_entry *out)
{
	unsigned best = 0;

	for (struct fatbin_entry entry; fatbin_next(&entries, &entry);) {
		if (merit(&entry, target, prefer_cubin) > best) {
			best = merit(&entry, target, prefer_cubin);
			*out = entry;
		}
	}
	return best > 0;
}
