#include "daemon/worker/cubin.h"

#include <stdlib.h>

/* Records of a .nv.info section, as `cuobjdump -elf` names them. */
constexpr int EIFMT_SVAL = 4;
constexpr int EIATTR_MAX_THREADS = 0x05;
constexpr int EIATTR_REQNTID = 0x10;

struct cubin_kernel {
	struct bytes name, attributes;
};

static int by_name(const void *left, const void *right)
{
	const struct bytes *a = left;
	const struct bytes *b = right;

	return a->size != b->size ? (a->size < b->size ? -1 : 1)
				  : memcmp(a->data, b->data, a->size);
}

static bool within(struct bytes file, uint64_t offset, uint64_t size)
{
	return offset <= file.size && size <= file.size - offset;
}

/* Shared memory has sections without contents under types of NVIDIA's own too. */
static bool has_contents(const Elf64_Shdr *header, const char *name)
{
	return header->sh_type != SHT_NOBITS && !strstr(name, ".shared") &&
	       !strstr(name, ".local") && strcmp(name, ".nv.global") != 0 &&
	       strcmp(name, ".nv.merc.nv.global") != 0;
}

static bool read_sections(struct cubin *cubin, struct bytes file, size_t count)
{
	static const char prefix[] = ".nv.info.";
	size_t names;

	if (elf_getshdrstrndx(cubin->elf, &names) < 0 ||
	    !(cubin->kernels = calloc(count, sizeof(*cubin->kernels))))
		return false;
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(cubin->elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		const char *name =
			header ? elf_strptr(cubin->elf, names, header->sh_name) : nullptr;

		if (!name)
			return false;
		if (!within(file, header->sh_offset, header->sh_size)) {
			if (has_contents(header, name))
				return false;
		} else if (bytes_start_with(bytes_of(name), prefix)) {
			cubin->kernels[cubin->kernel_count++] = (struct cubin_kernel){
				bytes_of(name + strlen(prefix)),
				{ file.data + header->sh_offset, header->sh_size },
			};
		}
	}
	qsort(cubin->kernels, cubin->kernel_count, sizeof(*cubin->kernels), by_name);
	return true;
}

bool cubin_open(struct cubin *cubin, struct bytes bytes)
{
	size_t count = 0;

	elf_version(EV_CURRENT);
	*cubin = (struct cubin){ .elf = elf_memory((char *)bytes.data, bytes.size) };

	const Elf64_Ehdr *header = elf64_getehdr(cubin->elf);

	return header && header->e_machine == EM_CUDA && elf_getshdrnum(cubin->elf, &count) == 0 &&
	       count > 0 && within(bytes, header->e_shoff, count * sizeof(Elf64_Shdr)) &&
	       within(bytes, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) &&
	       read_sections(cubin, bytes, count);
}

void cubin_close(struct cubin *cubin)
{
	free(cubin->kernels);
	elf_end(cubin->elf);
}

void cubin_block_limit(const struct cubin *cubin, struct bytes kernel, unsigned *threads,
		       bool *exact)
{
	const struct cubin_kernel *found =
		cubin->kernel_count ? bsearch(&kernel, cubin->kernels, cubin->kernel_count,
					      sizeof(*cubin->kernels), by_name)
				    : nullptr;
	struct bytes rest = found ? found->attributes : bytes_of("");
	struct {
		uint8_t format, attribute;
		uint16_t size;
	} record;
	uint32_t extents[3];

	*threads = 0;
	*exact = false;
	while (rest.size >= sizeof(record)) {
		memcpy(&record, rest.data, sizeof(record));
		rest = bytes_after(rest, sizeof(record));
		if (record.format != EIFMT_SVAL)
			continue;
		if (record.size > rest.size)
			return;
		if (record.size == sizeof(extents) && (record.attribute == EIATTR_MAX_THREADS ||
						       record.attribute == EIATTR_REQNTID)) {
			memcpy(extents, rest.data, sizeof(extents));
			*threads = extents[0] * extents[1] * extents[2];
			*exact = record.attribute == EIATTR_REQNTID;
		}
		rest = bytes_after(rest, record.size);
	}
}
