/* Which folders and names a source may build with macros, beside a real preprocessor. */
#include "protocol/includes.h"
#include "daemon/worker/macros.h"
#include "daemon/worker/pastes.h"
#include "tests/support/test.h"

static bool may_name(const char *source, const char *folder)
{
	struct includes includes = {};
	struct folders folders = {};

	ck_assert(folders_add(&folders, bytes_of(folder)));
	folders_settle(&folders, NO_TOOLKIT);
	includes_read(&includes, bytes_of(source));

	const pins found = includes_find_bases(&includes, &folders);

	includes_fini(&includes);
	folders_fini(&folders);
	return found;
}

/* An expression that expands to `word`. Appends the macros that it needs. */
static const char *disguise(const char *word, struct text *macros)
{
	const unsigned name = random_below(1000000);
	const int cut = 1 + (int)random_below((unsigned)strlen(word));

	if (!word[cut] || random_below(4) == 0)
		return word;

	const char *first = disguise(format("%.*s", cut, word), macros);
	const char *second = disguise(word + cut, macros);

	if (random_below(2))
		return format("CAT(%s, %s)", first, second);
	text_format(macros, "#define M%uX CAT(%s, %s)\n", name, first, second);
	return format(random_below(2) ? "M%uX" : "JOIN(M%u, X)", name);
}

/* The same directives, with comments, joined lines and other spellings of their sign. */
static const char *respell(const char *text, unsigned splice_every)
{
	static const char *const signs[] = { "#", "%:", "?\?=", "/* a */ # /* b */ ", "/*\n*/#" };
	static const char *const splices[] = { "\\\n", "\\\r\n", "?\?/\n" };
	static const char *const spaces[] = { " ", "\t", " /* c */ ", " /* d\ne */ " };
	const char *out = "";

	for (const char *at = text; *at; at++) {
		if (*at == '#' && (at == text || at[-1] == '\n'))
			out = format("%s%s", out, signs[random_below(COUNT(signs))]);
		else if (*at == ' ' && random_below(8) == 0)
			out = format("%s%s", out, spaces[random_below(COUNT(spaces))]);
		else
			out = format("%s%s%c", out,
				     random_below(splice_every)
					     ? ""
					     : splices[random_below(COUNT(splices))],
				     *at);
	}
	return out;
}

START_TEST(however_a_path_is_built_its_folder_is_found)
{
	random_seed(5);
	for (int round = 0; round < 60; round++) {
		struct text macros = {};
		const char *first = disguise("outer", &macros);
		const char *second = disguise("inner_2", &macros);
		const char *source =
			respell(format("#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n"
				       "#define GLUE(a, b) a##b\n#define CAT(a, b) GLUE(a, b)\n"
				       "#define JOIN(a, b) a##b\n#define UNUSED other\n%s"
				       "#include TEXT(/%s/%s/h.h)\n",
				       text_string(&macros), first, second),
				30);

		text_fini(&macros);
		write_file("s.c", bytes_of(source));
		/* A paste within a paste's own result is not expanded. */
		if (strstr(run("cc -trigraphs -w -M -MG s.c").out, " /outer/inner_2/h.h"))
			ck_assert_msg(may_name(source, "/outer/inner_2"), "%s", source);
		else
			round--;
		ck_assert_msg(!may_name(source, "/outer/elsewhere"), "%s", source);
	}
}
END_TEST

START_TEST(words_that_cannot_reach_a_name_do_not_count)
{
	ck_assert(!may_name("int home, me;\n#define DIR /home/me\n#include <home/me/h.h>\n"
			    "#define STD(x) <cuda/std/x>\n#include STD(cstdint)\n",
			    "/home/me"));
	ck_assert(may_name("#define DIR </home/me/h.h>\r#include DIR\r", "/home/me"));
}
END_TEST

START_TEST(a_chain_too_long_to_follow_may_name_anything)
{
	struct text source = {};

	/* In a scattered order. */
	for (int i = 0; i < 20000; i++)
		text_format(&source, "#define M%dX M%dX\n", i * 7919 % 20000 + 1, i * 7919 % 20000);
	text_add(&source, "#include M20000X\n");
	ck_assert(may_name(text_string(&source), "/home/me"));
	text_fini(&source);
}
END_TEST

static bool may_build(const char *source, const char *name)
{
	struct includes includes = {};

	includes_read(&includes, bytes_of(source));

	struct pastes pastes = { .definitions = text_bytes(&includes.macros) };

	pastes_read(&pastes, bytes_of(source));

	const bool may = pastes_may_build(&pastes, bytes_of(name));

	pastes_fini(&pastes);
	includes_fini(&includes);
	return may;
}

static const char pasters[] = "#define GLUE(a, b) a##b\n#define CAT(a, b) GLUE(a, b)\n"
			      "#define JOIN(a, b) a##b\n#define SAME(...) __VA_ARGS__\n";

static bool expands_file(const char *source)
{
	write_file("s.cc", bytes_of(source));
	return strstr(run("c++ -trigraphs -w -E -P s.cc").out, "\"s.cc\"");
}

START_TEST(however_a_name_is_pasted_it_is_found)
{
	random_seed(6);
	for (int round = 0; round < 60; round++) {
		struct text macros = {};
		const char *name = disguise("__FILE__", &macros);
		const char *plain =
			format("%s%sint n = sizeof(%s);\n", pasters, text_string(&macros), name);
		const char *source = round % 2 ? respell(plain, 30) : plain;

		text_fini(&macros);
		if (!strstr(source, "__FILE__") && expands_file(source))
			ck_assert_msg(may_build(source, "__FILE__"), "%s", source);
		else
			round--;
		ck_assert_msg(!may_build(source, "__BASE_FILE__"), "%s", source);
	}
}
END_TEST

START_TEST(a_call_is_read_to_its_end)
{
	static const char *const calls[] = {
		"SAME(CAT)(__FI, LE__)",
		"#define APPLY(a, b, f) f(a, b)\nAPPLY(__FI, LE__, CAT)",
		"#define LATER /*\n*/ CAT\nLATER\n(__FI, LE__)",
		"#define OPEN CAT(\nOPEN __FI, LE__)",
		"CAT(/* ) */ __FI, // )\n LE__)",
		"CAT(\")\" ')' '\\'' \"\\\")\" __FI, LE__)",
		"CAT(R\"x()\")x\" __FI, LE__)",
		"1'000; CAT(__FI, LE__)",
		"/* a *\\\n/ CAT(__FI, LE__)",
		"// a \\\n /*\nCAT(__FI, LE__)",
		"CAT(\n#if 0\n)\n#endif\n__FI, LE__\n#if 0\n(\n#endif\n)",
		"__FI\\\r\nLE__",
	};

	for (size_t i = 0; i < COUNT(calls); i++) {
		const char *source = format("%s%s\n", pasters, calls[i]);

		ck_assert_msg(expands_file(source), "%s", calls[i]);
		ck_assert_msg(may_build(source, "__FILE__"), "%s", calls[i]);
	}
	ck_assert(!may_build(format("%sCAT(__FI, b) CAT(a, LE__) f(_, F, I, L, E, CAT(a, b)); "
				    "SAME(__FI, LE__) CAT(_, /* FILE */ \"FILE\") "
				    "CAT(__FILE__, )",
				    pasters),
			     "__FILE__"));
}
END_TEST

/* Whether a header expands __FILE__ itself, and whether a source's `HERE` does, in two bits. */
static unsigned expanders_found(const char *header)
{
	struct macros macros = {};

	macros_begin(&macros, "__FILE__");
	while (!macros.failed && macros_learn(&macros, &macros, bytes_of(header)))
		continue;

	const unsigned found = macros.failed ? 3
					     : macros_used(&macros, bytes_of(header)) |
						       macros_used(&macros, bytes_of("HERE")) << 1;

	text_fini(&macros.names);
	return found;
}

START_TEST(however_a_macro_is_laid_out_its_expanders_are_found)
{
	static const char *const lines[] = { "#define HERE f( __FILE__ )",
					     "#define HERE \"/*\" STEP",
					     "#define STEP '\"' __FILE__",
					     "#define OTHER __FILE__ // a",
					     "/* a\n#define NOT */ __FILE__",
					     "// a \\\n#define NOT \n__FILE__",
					     "R\"(\n#define NOT )\" __FILE__",
					     "#if 0\ndon't\n#endif",
					     "#define EMPTY",
					     "#",
					     "int n;" };
	unsigned exact = 0;

	random_seed(7);
	write_file("s.cc", bytes_of("#include \"h.h\"\nHERE\n"));
	for (int round = 0; round < 150; round++) {
		const char *header = "";

		for (int i = 0; i < 4; i++)
			header = format("%s%s%s", header, lines[random_below(COUNT(lines))],
					round % 3 ? "\n" : "\r\n");
		header = format("%s%s", round % 4 ? "" : "\xEF\xBB\xBF", respell(header, 200));
		write_file("h.h", bytes_of(header));

		const char *out = run("c++ -trigraphs -w -E -P s.cc").out;
		const unsigned real =
			(strstr(out, "\"h.h\"") ? 1 : 0) | (strstr(out, "\"s.cc\"") ? 2 : 0);
		const unsigned found = expanders_found(header);

		/* A joined name is for the pastes to find. */
		ck_assert_msg(!(real & ~found) || may_build(header, "__FILE__ STEP"), "%s", header);
		exact += real == found;
	}
	ck_assert_uint_gt(exact, 100);
}
END_TEST

START_TEST(after_too_many_macros_that_lead_to_a_path_any_text_may_expand_one)
{
	struct text header = {};

	text_add(&header, "#define M0 __FILE__\n");
	for (int i = 1; i < 20000; i++) {
		text_format(&header, "#define M%d M%d\n", i, i - 1);
		if (i == 100)
			ck_assert_uint_eq(expanders_found(text_string(&header)), 0);
	}
	ck_assert_uint_eq(expanders_found(text_string(&header)), 3);
	text_fini(&header);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, however_a_path_is_built_its_folder_is_found);
	tcase_add_test(tests, words_that_cannot_reach_a_name_do_not_count);
	tcase_add_test(tests, a_chain_too_long_to_follow_may_name_anything);
	tcase_add_test(tests, however_a_name_is_pasted_it_is_found);
	tcase_add_test(tests, a_call_is_read_to_its_end);
	tcase_add_test(tests, however_a_macro_is_laid_out_its_expanders_are_found);
	tcase_add_test(tests, after_too_many_macros_that_lead_to_a_path_any_text_may_expand_one);
	return nullptr;
}
