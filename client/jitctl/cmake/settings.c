/* From a command line to CMake's variables. */
#include <ctype.h>
#include <unistd.h>

#include "client/jitctl/cmake/cmake.h"

static void add_variable_name(const char *name, struct text *out)
{
	for (; *name; name++)
		text_format(out, "%c", toupper(*name));
}

/* Only a setting's own variable is that setting: CMake minds the case, and knows no alias. */
static int add_define(struct option_set *set, const char *define, json_t *others, struct error *err)
{
	const struct bytes name = { define, strcspn(define, ":=") };
	const char *equals = strchr(define, '=');
	struct text real = {};
	struct option_ref ref;

	if (!equals || !name.size || !is_utf8(bytes_of(define)))
		return FAIL(err, JITD_INVALID, "-D takes NAME=VALUE in UTF-8, not '%s'", define);
	if (options_find_name(set, name, &ref, nullptr) == 0)
		add_variable_name(ref.option->name, &real);

	const bool is_setting = bytes_are(name, text_string(&real));

	text_fini(&real);
	if (is_setting)
		return options_add(set, ref, bytes_of(equals + 1), err);
	if (bytes_are(name, "CMAKE_INSTALL_PREFIX"))
		return FAIL(err, JITD_INVALID, "give CMAKE_INSTALL_PREFIX with -o");
	return !others || json_object_setn_new(others, name.data, name.size, json_string(define)) ==
				       0
		       ? 0
		       : FAIL_NO_MEMORY(err);
}

static int add_flags(struct option_set *set, struct bytes rest, json_t *others, struct error *err)
{
	const struct option_info *option;
	int result = 0;

	for (struct bytes word; result == 0 && bytes_split(&rest, '\0', &word);) {
		const bool is_define = bytes_start_with(word, "-D");

		if (is_define && word.size == 2 && bytes_split(&rest, '\0', &word))
			result = add_define(set, word.data, others, err);
		else if (is_define)
			result = add_define(set, word.data + 2, others, err);
		else if (word.size)
			result = options_add_flag(set, word, &rest, &option, err);
	}
	return result;
}

int settings_read(const struct arguments *arguments, struct option_set *set, json_t *others,
		  struct error *err)
{
	const struct bytes options = bytes_of(arguments->options ? arguments->options : "");
	struct text flags = {};

	options_init(set, JITD_PTX);
	set->only = &tvm_family;

	const bool ok =
		(options_are_flags(options) || options_add_string(set, options, err) == 0) &&
		request_flags(&(struct jitd_request){ .options = arguments->options,
						      .flags = arguments->flags },
			      &flags, err) == 0 &&
		add_flags(set, text_bytes(&flags), others, err) == 0;

	text_fini(&flags);
	return ok ? options_resolve(set, err) : -1;
}

static void add_setting(const struct option_value *setting, struct text *out)
{
	const int truth = setting->ref.option->type == OPTION_TEXT
				  ? -1
				  : parse_boolean(bytes_of(setting->value));
	struct path whole;
	/* CMake runs elsewhere. */
	const bool is_relative = strchr(setting->value, '/') && access(setting->value, F_OK) == 0 &&
				 path_absolute(setting->value, &whole);

	text_add(out, "-D");
	add_variable_name(setting->ref.option->name, out);
	text_format(out, "=%s%c",
		    truth > 0     ? "ON"
		    : truth == 0  ? "OFF"
		    : is_relative ? whole.text
				  : setting->value,
		    0);
}

static void add_sorted(json_t *others, struct text *out)
{
	char *json = json_dumps(others, JSON_SORT_KEYS);
	json_t *sorted = json ? json_loads(json, 0, nullptr) : nullptr;
	const char *name;
	json_t *define;

	json_object_foreach(sorted, name, define)
		text_format(out, "-D%s%c", json_string_value(define), 0);
	out->failed |= !sorted;
	json_decref(sorted);
	free(json);
}

int settings_write_cmake(const struct arguments *arguments, struct text *out, struct error *err)
{
	const char *type = argument(arguments, "build-type");
	json_t *others = json_pack("{s:s+}", "CMAKE_BUILD_TYPE",
				   "CMAKE_BUILD_TYPE=", type ? type : "Release");
	struct option_set set;
	const int result = settings_read(arguments, &set, others, err);

	for (size_t i = 0; i < set.count; i++)
		add_setting(&set.values[i], out);
	add_sorted(others, out);
	options_fini(&set);
	json_decref(others);
	return result == 0 && out->failed ? FAIL_NO_MEMORY(err) : result;
}
