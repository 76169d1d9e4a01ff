/* The spellings of option sets, and their canonical form. */
#include <ctype.h>

#include "protocol/options/set.h"
#include "tests/support/test.h"

/* The canonical options and hash as JSON, or the error's message. */
static const char *canonical(const char *spelled)
{
	struct text out = {};
	struct option_set set;
	struct error err;

	options_init(&set, JITD_PTX);
	if (options_add_string(&set, bytes_of(spelled), &err) < 0 ||
	    options_resolve(&set, &err) < 0)
		text_add(&out, err.message);
	else
		options_write_canonical(&set, &out);

	const char *copy = format("%s", text_string(&out));

	options_fini(&set);
	text_fini(&out);
	return copy;
}

static const char *pick(const char *words)
{
	struct bytes all[16];
	unsigned count = 0;

	for (struct bytes rest = bytes_of(words); bytes_split(&rest, ' ', &all[count]);)
		count++;

	const struct bytes word = all[random_below(count)];

	return format("%.*s", BYTES_ARGS(word));
}

/* A value that is not the default, in its canonical spelling. */
static const char *random_value(const struct option_info *option)
{
	const char *fallback = option_fallback(option);

	for (;;) {
		const char *value = option_is_boolean(option)      ? pick("true false")
				    : option->type == OPTION_LEVEL ? pick("0 1 2")
				    : option->type == OPTION_ARCH
					    ? pick("sm_80 sm_90 sm_90a sm_100f")
				    : option->type == OPTION_BLOCK  ? pick("64 32,2 8,1,4")
				    : option->type == OPTION_NAMES  ? pick("a a,b b,a")
				    : option->type == OPTION_NUMBER ? pick("2 5 7 10")
								    : pick(option->words);

		if (!fallback || strcmp(value, fallback) != 0)
			return value;
	}
}

static const char *respell_value(const struct option_info *option, const char *value)
{
	if (option_is_boolean(option))
		return pick(value[0] == 't' ? "true 1 yes on TRUE" : "false 0 no off No");
	if (option->type == OPTION_LEVEL)
		return format("%s%s", random_below(2) ? "O" : "", value);
	if (option->type != OPTION_ARCH)
		return value;

	int major = (int)strspn(value + 3, "0123456789") - 1;

	return random_below(3) ? format("%s%s", pick("sm_ sm- SM compute_  "), value + 3)
			       : format("%.*s.%s", major, value + 3, value + 3 + major);
}

static const char *respell_name(const struct option_info *option)
{
	char *name = (char *)(option->aliases && random_below(2) ? pick(option->aliases)
								 : format("%s", option->name));

	for (char *at = name; *at; at++)
		if (random_below(4) == 0)
			*at = (char)(*at == '_' ? '-' : toupper(*at));
	return name;
}

enum spelling {
	AS_JSON,
	AS_TEXT,
	AS_FLAGS
};

static void spell(enum spelling how, const struct option_info *option, const char *value,
		  struct text *out)
{
	const char *word = respell_value(option, value);
	bool bare = option_is_boolean(option) && value[0] == 't' && random_below(2);
	bool native = (option_is_boolean(option) || !value[strspn(value, "0123456789")]) &&
		      random_below(2);

	if (how == AS_JSON) {
		text_add_key(out, respell_name(option));
		text_format(out, native ? "%s" : "\"%s\"", native ? value : word);
	} else if (how == AS_TEXT) {
		text_format(out, "%s%s%s%s", respell_name(option), bare ? "" : pick("= ="),
			    bare ? "" : word, random_below(4) ? ", " : ",,");
	} else {
		text_add(out, random_below(2) ? format("--%s", option->flag)
					      : format("-%s", option->short_flag));
		text_format(out, "%s%s ",
			    bare              ? ""
			    : random_below(2) ? "="
					      : " ",
			    bare ? "" : word);
	}
}

/* `values` has a value or null for each option. */
static const char *spell_set(enum spelling how, const char *const *values)
{
	size_t order[64] = {};
	struct text out = {};

	for (size_t i = 0; i < ptx_family.count; i++) {
		size_t other = random_below((unsigned)i + 1);

		order[i] = i;
		order[i] = order[other];
		order[other] = i;
	}
	text_add(&out, how == AS_JSON ? "{" : "");
	for (size_t i = 0; i < ptx_family.count; i++) {
		const struct option_info *option = &ptx_family.options[order[i]];
		/* An explicit default changes nothing, though a level can conflict. */
		bool pad = option->use == USE_COMPILER && option_fallback(option) &&
			   option->type != OPTION_LEVEL && random_below(12) == 0;

		if (values[order[i]] || pad)
			spell(how, option,
			      values[order[i]] ? values[order[i]] : option_fallback(option), &out);
	}
	text_add(&out, how == AS_JSON ? "}" : "");

	const char *copy = format("%s", text_string(&out));

	text_fini(&out);
	return copy;
}

START_TEST(one_hash_for_a_set_and_one_set_for_a_hash)
{
	json_t *meaning_of = keep_json(json_object());

	random_seed(7);
	for (int round = 0; round < 1500; round++) {
		const char *values[64] = {};
		const char *meaning = "";

		for (size_t i = 0; i < ptx_family.count; i++) {
			const struct option_info *option = &ptx_family.options[i];

			if (option->use != USE_COMPILER || strcmp(option->name, "machine") == 0 ||
			    random_below(round % 2 ? 40 : 8) != 0)
				continue;
			values[i] = random_value(option);
			/* The one option that another cancels. */
			if (strcmp(option->name, "g_tensor_memory_access_check") != 0)
				meaning = format("%s %s=%s", meaning, option->name, values[i]);
		}

		const char *first = canonical(spell_set(AS_JSON, values));

		for (int how = AS_JSON; how <= AS_FLAGS; how++) {
			const char *spelled = spell_set((enum spelling)how, values);

			ck_assert_msg(strcmp(canonical(spelled), first) == 0, "%s gives %s, not %s",
				      spelled, canonical(spelled), first);
		}
		if (strstr(first, "conflict"))
			continue;

		const char *hash = json_text(parse(format("{%s}", first)), "options_hash");

		if (json_object_get(meaning_of, hash))
			ck_assert_str_eq(json_text(meaning_of, hash), meaning);
		json_object_set_new(meaning_of, hash, json_string(meaning));
	}
	ck_assert_uint_gt(json_object_size(meaning_of), 800);
}
END_TEST

static const char *const expectations[][2] = {
	{ "capability=sm_90, maxnreg=64, fmad=no",
	  "{\"fmad\":false,\"gpu_name\":\"sm_90\",\"maxrregcount\":64}" },
	{ "{\"gpu_name\": 9.0, \"maxrregcount\": 64.0, \"fmad\": null}",
	  "{\"gpu_name\":\"sm_90\",\"maxrregcount\":64}" },
	{ "{\"arch\": 8.6, \"maxntid\": [32, 4, 1], \"entry\": [\"b\", \"a\"]}",
	  "{\"entry\":[\"b\",\"a\"],\"gpu_name\":\"sm_86\",\"maxntid\":\"32,4\"}" },
	{ "-O1 -m64 '' -v --fmad false", "{\"fmad\":false,\"opt_level\":1}" },
	{ "opt_level=1, opt_level=4, verbose, sm_count=3, ptx_version=8.2, log_level=trace",
	  "\"options\":{}" },
	{ "{\"def_load_cache\": false, \"ofast_compile\": 2}", "{\"ofast_compile\":\"mid\"}" },
	{ "position_independent_code, allow_expensive_optimizations=on",
	  "{\"allow_expensive_optimizations\":true,\"position_independent_code\":true}" },
	{ "-gno-tmem-access-check -g-tmem-access-check",
	  "{\"gno_tensor_memory_access_check\":true}" },
	{ "\xEF\xBB\xBFmaxrregcount = 32\r\nfmad = off\r\n",
	  "{\"fmad\":false,\"maxrregcount\":32}" },
	{ "maxregcount=3", "unknown option 'maxregcount'; the nearest is 'maxrregcount'" },
	{ "-lineinfos", "the nearest is '-lineinfo'" },
	{ "-C", "unknown option '-C'" },
	{ "-o 3", "option output_file is not for a request" },
	{ "--options-file /etc/passwd", "the daemon opens no file" },
	{ "{\"def_load_cache\": true}",
	  "def_load_cache takes one of ca, cg, cs, lu, cv, not 'true'" },
	{ "force_store_cache=ca", "one of wb, cg, cs, wt" },
	{ "opt_level=5", "opt_level takes a number from 0 to 4" },
	{ "maxrregcount=-1", "archmax" },
	{ "maxrregcount", "maxrregcount takes a number" },
	{ "{\"maxrregcount\": 1.5}", "maxrregcount takes a number" },
	{ "{\"maxrregcount\": [1]}", "maxrregcount has the wrong type" },
	{ "{\"entry\": true}", "entry has the wrong type" },
	{ "maxntid=1,2,3,4", "x, x,y or x,y,z" },
	{ "entry='a --options-file x'", "a list of names" },
	{ "arch=hopper", "such as sm_90" },
	{ "-g -O3", "device_debug and opt_level=3 conflict" },
	{ "-Ofc=max -O3", "ofast_compile=max and opt_level=3 conflict" },
	{ "-c -astoolspatch", "compile_as_tools_patch and compile_only conflict" },
	{ "{\"fmad\": no}", "not JSON" },
	{ "-e 'a", "never closed" },
	{ "-v k.ptx", "'k.ptx' is not a flag" },
};

START_TEST(sets_have_these_forms_or_errors)
{
	assert_has(canonical(expectations[_i][0]), expectations[_i][1]);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, one_hash_for_a_set_and_one_set_for_a_hash);
	tcase_add_loop_test(tests, sets_have_these_forms_or_errors, 0, COUNT(expectations));
	return nullptr;
}
