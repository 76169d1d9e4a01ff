/* Checks the value of one option, and gives it its canonical spelling. */
#include <strings.h>

#include "protocol/arch.h"
#include "protocol/options/option.h"
#include "protocol/span.h"

/* Ignores case and underscores, and the starts of the driver's own constants. */
bool same_word(struct bytes word, struct bytes given)
{
	static const char *const prefixes[] = { "cu_jit_cache_option_", "cu_jit_", "cu_" };
	size_t at = 0;

	for (size_t i = 0; i < COUNT(prefixes) && !at; i++)
		if (given.size > strlen(prefixes[i]) &&
		    strncasecmp(given.data, prefixes[i], strlen(prefixes[i])) == 0)
			at = strlen(prefixes[i]);
	for (size_t i = 0; i < word.size; i++) {
		if (at < given.size && word.data[i] == '_')
			at += given.data[at] == '_' || given.data[at] == '-';
		else if (at < given.size && strncasecmp(&word.data[i], &given.data[at], 1) == 0)
			at++;
		else
			return false;
	}
	return at == given.size;
}

/* Finds `value` among words; with `by_rank`, also by its place. */
static bool find_word(const char *words, struct bytes value, bool by_rank, struct bytes *word)
{
	struct bytes rest = bytes_of(words ? words : "");
	uint64_t rank;

	by_rank = by_rank && span_number(value, &rank);
	for (uint64_t i = 0; bytes_split(&rest, ' ', word); i++)
		if (same_word(*word, value) || (by_rank && rank == i))
			return true;
	return false;
}

int parse_boolean(struct bytes word)
{
	struct bytes found;

	if (find_word("true 1 yes on", word, false, &found))
		return 1;
	return find_word("false 0 no off", word, false, &found) ? 0 : -1;
}

static bool add_word(const struct option_info *option, struct bytes value, struct text *out)
{
	struct bytes word;

	if (!find_word(option->words, value, option->type == OPTION_RANK, &word))
		return false;
	text_add_bytes(out, word);
	return true;
}

static bool add_number(const struct option_info *option, struct bytes value, struct text *out)
{
	uint64_t number;

	if (!span_number(value, &number) || number < option->min || number > option->max)
		return false;
	text_add_number(out, number);
	return true;
}

static bool add_arch(struct bytes value, struct text *out)
{
	struct arch arch;

	if (same_word(bytes_of("native"), value)) {
		text_add(out, "native");
		return true;
	}
	if (!arch_parse(value, &arch))
		return false;

	struct arch_name name = arch_name(arch);

	text_add(out, name.text);
	return true;
}

static bool add_version(const struct option_info *option, struct bytes value, struct text *out)
{
	char digits[3];

	if (value.size >= 3 && value.size <= 4 && value.data[value.size - 2] == '.') {
		memcpy(digits, value.data, value.size - 2);
		digits[value.size - 2] = value.data[value.size - 1];
		value = (struct bytes){ digits, value.size - 1 };
	}
	return add_number(option, value, out);
}

static bool add_block(const struct option_info *option, struct bytes value, struct text *out)
{
	size_t significant = 0;
	int count = 0;

	for (struct bytes extent; bytes_split(&value, ',', &extent); count++) {
		size_t before = out->size;

		text_add(out, count ? "," : "");
		if (count == 3 || !add_number(option, bytes_trim(extent), out))
			return false;
		if (!count || !bytes_are(bytes_after(text_bytes(out), before), ",1"))
			significant = out->size;
	}
	text_truncate(out, significant);
	return count > 0;
}

/* The characters of a PTX identifier. Others would let one option smuggle in a second. */
static bool is_identifier(struct bytes value)
{
	for (size_t i = 0; i < value.size; i++) {
		char c = value.data[i];
		bool letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';

		if (!letter && !(c >= '0' && c <= '9') && c != '_' && c != '$' && c != '%')
			return false;
	}
	return value.size > 0;
}

static bool add_text(struct bytes value, struct text *out)
{
	text_add_bytes(out, value);
	return value.size && !memchr(value.data, '\0', value.size);
}

static bool add_value(const struct option_info *option, struct bytes value, struct text *out)
{
	switch (option->type) {
	case OPTION_SWITCH:
	case OPTION_BOOLEAN:
		text_add(out, parse_boolean(value) ? "true" : "false");
		return parse_boolean(value) >= 0;
	case OPTION_LEVEL:
		if (value.size && (value.data[0] | 0x20) == 'o')
			value = bytes_after(value, 1);
		return add_number(option, value, out);
	case OPTION_NUMBER:
		return add_number(option, value, out) || add_word(option, value, out);
	case OPTION_WORD:
		/* Some callers type these as booleans, whose false means "not given". */
		return add_word(option, value, out) || parse_boolean(value) == 0 ||
		       (parse_boolean(value) > 0 && add_word(option, bytes_of("on"), out));
	case OPTION_CHOICE:
	case OPTION_PLACE:
		if (parse_boolean(value) >= 0) {
			text_add(out, !parse_boolean(value) ? "false"
				      : option->true_is     ? option->true_is
							    : "true");
			return true;
		}
		return option->type == OPTION_CHOICE ? add_word(option, value, out)
						     : add_text(value, out);
	case OPTION_RANK:
		return add_word(option, value, out);
	case OPTION_ARCH:
	case OPTION_ARCHS:
		return add_arch(value, out);
	case OPTION_VERSION:
		return add_version(option, value, out);
	case OPTION_BLOCK:
		return add_block(option, value, out);
	case OPTION_NAMES:
		text_add_bytes(out, value);
		return is_identifier(value);
	case OPTION_TEXT:
	case OPTION_TEXTS:
	case OPTION_FLAGS:
		return add_text(value, out);
	}
	return false;
}

int option_parse_value(const struct option_info *option, struct bytes value, struct text *out,
		       struct error *err)
{
	struct text allowed = {};

	if (add_value(option, option->type < OPTION_TEXT ? bytes_trim(value) : value, out))
		return out->failed ? FAIL_NO_MEMORY(err) : 0;
	option_describe_values(option, &allowed);
	error_set(err, JITD_INVALID, "option %s takes %s, not '%.*s'", option->name,
		  text_string(&allowed), BYTES_ARGS(value));
	text_fini(&allowed);
	return -1;
}

void option_describe_values(const struct option_info *option, struct text *out)
{
	switch (option->type) {
	case OPTION_SWITCH:
	case OPTION_BOOLEAN:
		text_add(out, "true or false");
		break;
	case OPTION_NUMBER:
	case OPTION_LEVEL:
		text_format(out, option->min == option->max ? "%u" : "a number from %u to %u",
			    option->min, option->max);
		text_add(out, option->words ? ", " : "");
		break;
	case OPTION_WORD:
	case OPTION_RANK:
		text_add(out, "one of ");
		break;
	case OPTION_ARCH:
	case OPTION_ARCHS:
		text_add(out, option->type == OPTION_ARCH ? "an architecture" : "architectures");
		text_add(out, " such as sm_90, sm_90a, 9.0 or native");
		break;
	case OPTION_CHOICE:
	case OPTION_PLACE:
		text_add(out,
			 option->type == OPTION_CHOICE ? "true, false, " : "on, off or a path");
		break;
	case OPTION_VERSION:
		text_add(out, "a version such as 8.2 or 82");
		break;
	case OPTION_BLOCK:
		text_format(out, "x, x,y or x,y,z, each from %u to %u", option->min, option->max);
		break;
	case OPTION_NAMES:
		text_add(out, "a list of names");
		break;
	case OPTION_TEXT:
	case OPTION_TEXTS:
		text_add(out, option->type == OPTION_TEXT ? "text" : "text, and may be repeated");
		break;
	case OPTION_FLAGS:
		text_add(out, "flags");
		break;
	}
	if (option->words)
		text_add_replacing(out, bytes_of(option->words), " ", ", ");
}

const char *option_fallback(const struct option_info *option)
{
	return option->type == OPTION_SWITCH ? "false" : option->fallback;
}
