/* Reads an option set that is spelled as JSON or as text, and tells the spellings apart. */
#include "protocol/options/set.h"
#include "protocol/span.h"

static const struct bytes terminator = { "", 1 };

/* Takes all up to the next of `stops` outside quotes, and appends it without the quotes. */
static int take_unquoted(struct bytes *rest, const char *stops, struct text *out, struct error *err)
{
	char quote = 0;

	for (; rest->size; *rest = bytes_after(*rest, 1)) {
		char c = rest->data[0];

		if (!c)
			return FAIL(err, JITD_INVALID,
				    "the options hold a NUL byte: they must be UTF-8");
		if (!quote && strchr(stops, c))
			break;
		if (quote ? c == quote : c == '"' || c == '\'') {
			quote = (char)(quote ? 0 : c);
			continue;
		}
		if (c == '\\' && quote != '\'' && rest->size > 1 &&
		    strchr("\\\"' ,", rest->data[1]))
			*rest = bytes_after(*rest, 1);
		text_add_bytes(out, (struct bytes){ rest->data, 1 });
	}
	if (quote)
		return FAIL(err, JITD_INVALID, "a quote (%c) in the options is never closed",
			    quote);
	if (rest->size)
		*rest = bytes_after(*rest, 1);
	return out->failed ? FAIL_NO_MEMORY(err) : 0;
}

int split_words(struct bytes line, struct text *words, struct error *err)
{
	for (line = bytes_without_bom(line); (line = bytes_trim(line)).size;) {
		if (take_unquoted(&line, " \t\r\n", words, err) < 0)
			return -1;
		text_add_bytes(words, terminator);
	}
	return words->failed ? FAIL_NO_MEMORY(err) : 0;
}

/* Commas part items, and also the numbers or names of one value: maxntid=8,8 or entry=a,b. */
static bool continues(const struct option_set *set, const struct option_info *option,
		      struct bytes rest)
{
	struct option_ref ref;
	struct bytes item;

	if ((option->type != OPTION_BLOCK && !option_has_commas(option)) ||
	    !bytes_split(&rest, ',', &item) || !(item = bytes_trim(item)).size ||
	    bytes_find(item, "="))
		return false;
	if (option->type == OPTION_BLOCK)
		return item.data[0] >= '0' && item.data[0] <= '9';
	return options_find_name(set, item, &ref, nullptr) < 0;
}

/* Reads one "name" or "name=value". `item` is scratch space. */
static int add_item(struct option_set *set, struct bytes *rest, struct text *item,
		    struct error *err)
{
	struct option_ref ref;
	struct bytes name;

	text_truncate(item, 0);
	if (take_unquoted(rest, ",\n", item, err) < 0)
		return -1;

	struct bytes value = text_bytes(item);

	if (!bytes_trim(value).size || !bytes_split(&value, '=', &name))
		return 0;
	if (options_find_name(set, bytes_trim(name), &ref, err) < 0)
		return -1;
	if (name.size == item->size)
		return options_add(set, ref,
				   bytes_of(option_may_be_boolean(ref.option) ? "true" : ""), err);
	while (continues(set, ref.option, *rest)) {
		text_add(item, ",");
		if (take_unquoted(rest, ",\n", item, err) < 0)
			return -1;
	}
	return options_add(set, ref, bytes_trim(bytes_after(text_bytes(item), name.size + 1)), err);
}

/* Appends a JSON value as text would spell it. False for a type that the option cannot take. */
static bool spell_scalar(const struct option_info *option, const json_t *json, struct text *out)
{
	if (json_is_string(json)) {
		text_add_bytes(out, json_bytes(json));
	} else if (json_is_integer(json)) {
		text_format(out, "%lld", json_integer_value(json));
	} else if (json_is_boolean(json)) {
		text_add(out, json_is_true(json) ? "true" : "false");
		return option->type < OPTION_NAMES || option->type == OPTION_PLACE;
	} else if (json_is_real(json) && json_real_value(json) >= 0 &&
		   json_real_value(json) < 1e9) {
		/* Spelled by hand, since printf would follow the locale. */
		long long millionths = (long long)(json_real_value(json) * 1e6 + 0.5);
		bool dotted = option->type == OPTION_ARCH || option->type == OPTION_ARCHS ||
			      option->type == OPTION_VERSION;

		text_format(out, "%lld.%06lld", millionths / 1000000, millionths % 1000000);
		if (millionths % 100000 == 0 && !out->failed)
			text_truncate(out, out->size - (dotted || millionths % 1000000 ? 5 : 7));
	} else {
		return false;
	}
	return true;
}

static int refuse_type(const struct option_info *option, struct error *err)
{
	struct text allowed = {};

	option_describe_values(option, &allowed);
	error_set(err, JITD_INVALID, "option %s has the wrong type: it takes %s", option->name,
		  text_string(&allowed));
	text_fini(&allowed);
	return -1;
}

static int add_member(struct option_set *set, struct option_ref ref, const json_t *json,
		      struct text *value, struct error *err)
{
	bool is_block = ref.option->type == OPTION_BLOCK;
	bool spread = json_is_array(json) && (is_block || option_is_list(ref.option));
	size_t count = spread ? json_array_size(json) : 1;

	for (size_t i = 0; i < count; i++) {
		if (!spell_scalar(ref.option, spread ? json_array_get(json, i) : json, value))
			return refuse_type(ref.option, err);
		if ((is_block || ref.option->type == OPTION_FLAGS) && i + 1 < count) {
			text_add_bytes(value, is_block ? bytes_of(",") : terminator);
			continue;
		}
		if (value->failed)
			return FAIL_NO_MEMORY(err);
		if (options_add(set, ref, text_bytes(value), err) < 0)
			return -1;
		text_truncate(value, 0);
	}
	return 0;
}

static int add_object(struct option_set *set, json_t *object, struct text *scratch,
		      struct error *err)
{
	const char *name;
	json_t *member;

	json_object_foreach(object, name, member) {
		struct option_ref ref;

		if (options_find_name(set, bytes_of(name), &ref, err) < 0 ||
		    (!json_is_null(member) && add_member(set, ref, member, scratch, err) < 0))
			return -1;
	}
	return 0;
}

static int add_array(struct option_set *set, const json_t *array, struct text *words,
		     struct error *err)
{
	json_t *flag;
	size_t i;

	json_array_foreach(array, i, flag) {
		if (!json_is_string(flag))
			return FAIL(err, JITD_INVALID, "an array of flags may hold only strings");
		text_add_word(words, json_bytes(flag));
	}
	return words->failed ? FAIL_NO_MEMORY(err) : options_add_flags(set, text_bytes(words), err);
}

static int add_container(struct option_set *set, const json_t *json, struct error *err)
{
	struct text scratch = {};
	int result = json_is_object(json) ? add_object(set, (json_t *)json, &scratch, err)
					  : add_array(set, json, &scratch, err);

	text_fini(&scratch);
	return result;
}

int options_add_json(struct option_set *set, const json_t *json, struct error *err)
{
	if (!json || json_is_null(json))
		return 0;
	if (json_is_string(json))
		return options_add_string(set, json_bytes(json), err);
	if (json_is_object(json) || json_is_array(json))
		return add_container(set, json, err);
	return FAIL(err, JITD_INVALID, "options must be an object, a string or an array of flags");
}

bool options_are_flags(struct bytes string)
{
	return bytes_start_with(bytes_trim(bytes_without_bom(string)), "-");
}

int options_add_string(struct option_set *set, struct bytes string, struct error *err)
{
	struct text scratch = {};
	int result = 0;

	string = bytes_trim(bytes_without_bom(string));
	if (bytes_start_with(string, "{") || bytes_start_with(string, "[")) {
		json_error_t error;
		json_t *json = span_parse(string, &error);

		result = json ? add_container(set, json, err)
			      : FAIL(err, JITD_INVALID,
				     "the options are not JSON: %s, at line %d, column %d",
				     error.text, error.line, error.column);
		json_decref(json);
	} else if (options_are_flags(string)) {
		result = split_words(string, &scratch, err) < 0
				 ? -1
				 : options_add_flags(set, text_bytes(&scratch), err);
	} else {
		while (string.size && result == 0)
			result = add_item(set, &string, &scratch, err);
	}
	text_fini(&scratch);
	return result;
}
