/* Reads an option set that is spelled as the compiler's own flags. */
#include "protocol/options/set.h"

/* A flag of one letter may have its value attached, as in -O3. */
static bool find_attached(const struct option_set *set, struct bytes word, struct option_ref *ref)
{
	return word.size > 2 && word.data[1] != '-' &&
	       (word.data[1] < 'a' || (word.data[2] >= '0' && word.data[2] <= '9')) &&
	       options_find_flag(set, (struct bytes){ word.data, 2 }, ref, nullptr) == 0 &&
	       !option_is_boolean(ref->option);
}

/* NVRTC hands all its -Xptxas words to the assembler in a row, so a value may be in the next one.
 */
static int add_nested(struct option_set *set, struct option_ref ref, struct bytes value,
		      struct bytes *rest, struct error *err)
{
	struct text all = {};

	text_add_bytes(&all, value);
	for (struct bytes after = *rest, word, flag; bytes_split(&after, '\0', &word);
	     *rest = after) {
		struct option_ref next;

		if (!bytes_split(&word, '=', &flag) || !bytes_start_with(flag, "-") ||
		    options_find_flag(set, flag, &next, nullptr) < 0 || next.option != ref.option ||
		    (!word.size && !bytes_split(&after, '\0', &word)))
			break;
		text_format(&all, " %.*s", BYTES_ARGS(word));
	}

	int result =
		all.failed ? FAIL_NO_MEMORY(err) : options_add(set, ref, text_bytes(&all), err);

	text_fini(&all);
	return result;
}

/* After a compiler's boolean may come a file's name; after one of TVM's, only a value or a flag. */
static bool takes_word(struct option_ref ref, struct bytes word)
{
	if (!option_may_be_boolean(ref.option))
		return true;
	return ref.family == &tvm_family ? !bytes_start_with(word, "-") : parse_boolean(word) >= 0;
}

int options_add_flag(struct option_set *set, struct bytes word, struct bytes *rest,
		     const struct option_info **option, struct error *err)
{
	struct bytes flag = { word.data, 0 };
	struct bytes after_value = *rest;
	struct option_ref ref;
	struct bytes value;

	if (word.data[0] != '-')
		return FAIL(err, JITD_INVALID, "'%.*s' is not a flag", BYTES_ARGS(word));
	while (flag.size < word.size && word.data[flag.size] != '=' && word.data[flag.size] != ' ')
		flag.size++;

	const bool is_attached = options_find_flag(set, flag, &ref, nullptr) < 0;

	if (is_attached && !find_attached(set, word, &ref))
		return options_find_flag(set, flag, &ref, err);
	*option = ref.option;
	if (is_attached)
		return options_add(set, ref, bytes_after(word, 2), err);
	if (flag.size < word.size) {
		value = bytes_trim(bytes_after(word, flag.size + 1));
	} else if (bytes_split(&after_value, '\0', &value) && takes_word(ref, value)) {
		*rest = after_value;
	} else {
		value = bytes_of(option_may_be_boolean(ref.option) ? "true" : "");
	}
	return ref.option->nested ? add_nested(set, ref, value, rest, err)
				  : options_add(set, ref, value, err);
}

int options_add_flags(struct option_set *set, struct bytes words, struct error *err)
{
	for (struct bytes word; bytes_split(&words, '\0', &word);) {
		const struct option_info *option;

		word = bytes_trim(word);
		if (word.size && options_add_flag(set, word, &words, &option, err) < 0)
			return -1;
	}
	return 0;
}
