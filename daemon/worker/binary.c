#include "daemon/worker/binary.h"

#include <lz4.h>
#include <zstd.h>

#include "daemon/worker/cubin.h"

#define NOT_RELOCATABLE \
	"is not relocatable, so its kernels would be dropped; compile it with -rdc=true"

bool binary_unpack(const struct fatbin_entry *entry, struct text *out)
{
	const struct bytes stored = entry->stored;
	char *room = entry->size <= INT32_MAX && stored.size <= INT32_MAX
			     ? text_extend(out, entry->size)
			     : nullptr;

	if (!room)
		return false;
	if (entry->compression == FATBIN_ZSTD)
		return ZSTD_decompress(room, entry->size, stored.data, stored.size) == entry->size;
	if (entry->compression == FATBIN_LZ4)
		return LZ4_decompress_safe(stored.data, room, (int)stored.size, (int)entry->size) ==
		       (int)entry->size;
	memcpy(room, stored.data, stored.size);
	return true;
}

static const char *cubin_fault(struct bytes input)
{
	struct cubin cubin;
	const char *fault = !cubin_open(&cubin, input) ? "is a truncated or damaged cubin"
			    : elf64_getehdr(cubin.elf)->e_type != ET_REL ? NOT_RELOCATABLE
									 : nullptr;

	cubin_close(&cubin);
	return fault;
}

static const char *fatbin_fault(struct bytes input, struct arch target)
{
	struct text content = {};
	struct fatbin_entry entry;
	const char *fault = nullptr;
	struct bytes entries;

	if (!fatbin_open(input, &entries))
		return "is a truncated or damaged fatbin";
	if (fatbin_choose(entries, target, true, &entry) && entry.kind == FATBIN_CUBIN)
		fault = binary_unpack(&entry, &content) ? cubin_fault(text_bytes(&content))
							: "is a damaged fatbin";
	text_fini(&content);
	return fault;
}

/* nvcc puts relocatable code into one section of a host object, and finished code into another. */
static const char *object_fault(Elf *elf, struct bytes input)
{
	bool finished = false;
	size_t count = 0;
	size_t names;

	if (elf_getshdrnum(elf, &count) < 0 || !count || elf_getshdrstrndx(elf, &names) < 0)
		return "is a truncated or damaged object";
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		const char *name = header ? elf_strptr(elf, names, header->sh_name) : nullptr;

		if (!name || (header->sh_type != SHT_NOBITS &&
			      header->sh_offset + header->sh_size > input.size))
			return "is a truncated or damaged object";
		if (strcmp(name, "__nv_relfatbin") == 0)
			return nullptr;
		finished |= strcmp(name, ".nv_fatbin") == 0;
	}
	return finished ? NOT_RELOCATABLE : nullptr;
}

const char *binary_link_fault(struct bytes input, struct arch target)
{
	if (is_fatbin(input))
		return fatbin_fault(input, target);
	if (!bytes_start_with(input, ELFMAG))
		return input.size ? nullptr : "is empty";
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory((char *)input.data, input.size);
	const Elf64_Ehdr *header = elf64_getehdr(elf);
	const char *fault = header && header->e_machine != EM_CUDA ? object_fault(elf, input)
								   : cubin_fault(input);

	elf_end(elf);
	return fault;
}
