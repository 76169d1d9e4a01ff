/* Which folders a source may name by their absolute path, beside a real preprocessor. */
#include "protocol/includes.h"
#include "tests/support/test.h"

static bool may_name(const char *source, const char *folder)
{
	struct includes includes = { 0 };
	struct folders folders = { 0 };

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
static const char *respell(const char *text)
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
				     random_below(30) ? "" : splices[random_below(COUNT(splices))],
				     *at);
	}
	return out;
}

START_TEST(however_a_path_is_built_its_folder_is_found)
{
	random_seed(5);
	for (int round = 0; round < 60; round++) {
		struct text macros = { 0 };
		const char *first = disguise("outer", &macros);
		const char *second = disguise("inner_2", &macros);
		const char *source =
			respell(format("#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n"
				       "#define GLUE(a, b) a##b\n#define CAT(a, b) GLUE(a, b)\n"
				       "#define JOIN(a, b) a##b\n#define UNUSED other\n%s"
				       "#include TEXT(/%s/%s/h.h)\n",
				       text_string(&macros), first, second));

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
	struct text source = { 0 };

	/* In a scattered order. */
	for (int i = 0; i < 20000; i++)
		text_format(&source, "#define M%dX M%dX\n", i * 7919 % 20000 + 1, i * 7919 % 20000);
	text_add(&source, "#include M20000X\n");
	ck_assert(may_name(text_string(&source), "/home/me"));
	text_fini(&source);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, however_a_path_is_built_its_folder_is_found);
	tcase_add_test(tests, words_that_cannot_reach_a_name_do_not_count);
	tcase_add_test(tests, a_chain_too_long_to_follow_may_name_anything);
	return NULL;
}
