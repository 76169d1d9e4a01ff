#include "tests/support/tree.h"

#include <stdlib.h>
#include <unistd.h>

void put(const char *path, const char *text)
{
	write_file(path, bytes_of(text));
}

/* Enough text to be worth warm headers. */
const char *padding(void)
{
	return format("//%70000s\n", "");
}

/* Until then a file is read at each look-up, and afterwards its stamp stands for it. */
void let_stamps_settle(void)
{
	sleep_ms(3100);
}

const char *const value_source =
	"#include \"value.h\"\n__global__ void k(int *p) { *p = VALUE; }\n";

const char *const tree_source =
	"#include \"first.h\"\n#include <lib/deep.h>\n#include <link.h>\n#include <twin.h>\n"
	"#if __has_include(<optional.h>)\n#include <optional.h>\n#else\n#define OPTIONAL "
	"0\n#endif\n"
	"__device__ int salt = %u;\nconstexpr __device__ int later[] = {\n#include \"late.h\"\n};\n"
	"__global__ void k(int *p) { p[0] = FIRST; p[1] = DEEP; p[2] = LINK; p[3] = OPTIONAL; p[4] "
	"= later[0]; p[5] = AGAIN; }\n";

void tree_put_value(const char *path, const char *macro)
{
	put(path, format("#undef %s\n#define %s %u\n", macro, macro, 10 + random_below(3)));
}

static void toggle(const char *path, const char *macro)
{
	if (unlink(path) < 0)
		tree_put_value(path, macro);
}

void tree_plant(void)
{
	put("src/k.cu", format(tree_source, 0));
	put("src/first.h", format("%s#include <once.h>\n#include <value.h>\n", padding()));
	put("src/late.h", "10");
	put("far/once.h", "#pragma once\n#ifdef AGAIN\n#undef AGAIN\n#define AGAIN "
			  "2\n#else\n#define AGAIN 1\n#endif\n");
	tree_put_value("far/value.h", "FIRST");
	tree_put_value("far/lib/deep.h", "DEEP");
	put("one.h", "#define LINK 1\n");
	put("two.h", "#define LINK 2\n");
	assert_exit(run("mkdir near; ln -s ../one.h far/link.h; ln -s once.h far/twin.h"), 0);
}

void tree_change(void (*compare)(void), void (*edit_during_a_compile)(void))
{
	switch (random_below(10)) {
	case 0:
		run("cp -p far/value.h old; printf '#undef FIRST\\n#define FIRST %u\\n' 1<> "
		    "far/value.h; touch -r old far/value.h",
		    10 + random_below(3));
		break;
	case 1:
		toggle("near/value.h", "FIRST");
		break;
	case 2:
		toggle("near/lib/deep.h", "DEEP");
		rmdir("near/lib");
		break;
	case 3:
		toggle(random_below(2) ? "near/optional.h" : "far/optional.h", "OPTIONAL");
		break;
	case 4:
		run("ln -sfn ../%s far/link.h", random_below(2) ? "one.h" : "two.h");
		break;
	case 5:
		run("rm far/twin.h; %s once.h far/twin.h",
		    random_below(2) ? "ln -s" : "cd far && cp once.h twin.h && exit; :");
		break;
	case 6:
		put("src/late.h", format("%u", 10 + random_below(3)));
		break;
	case 7:
		run("mv far/lib far/gone");
		compare();
		run("mv far/gone far/lib");
		break;
	case 8:
		edit_during_a_compile();
		break;
	default:
		put("src/k.cu", format(tree_source, random_below(3)));
	}
}

const char *absolute_include(int way)
{
	/* Cut after the first letter, so that not even the first folder's name is whole. */
	const char *path = format("%s/a/value.h", getenv("HOME"));
	const char *macros = format("#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n"
				    "#define GLUE(a, b) a##b\n#define SAME(x) x\n"
				    "#define PATH TEXT(GLUE(%.2s, %s))\n"
				    "#define ADJACENT TEXT(SAME(%.2s)SAME(%s))\n",
				    path, path + 2, path, path + 2);
	const char *rooted =
		format("#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n#define ROOT %s\n"
		       "#define PATH TEXT(ROOT/a/value.h)\n",
		       getenv("HOME"));
	const char *either = "#define VALUE 11\n#else\n#define VALUE 22\n#endif\n";

	/* Large enough to become warm headers, which are not read again. */
	put("fixed/macros.h", format("%s%s", padding(), macros));
	return (const char *[ABSOLUTE_INCLUDES]){
		format("#include \"%s\"\n", path),
		format("#include \"%.2s\\\n%s\"\n", path, path + 2),
		format("%s#  include PATH\n", macros),
		format("%s#include /* two\nlines */ ADJACENT\n", macros),
		format("%s#define CAT(a, b) a##b\n%%:include CAT(PA, TH)\n", macros),
		"#include <macros.h>\n__device__ int code;\n#include PATH\n",
		format("%s#  include PATH\n", rooted),
		format("%s#if __has_include ( PATH )\n%s", rooted, either),
		format("%s#define HAS(x) __has_include(x)\n#if HAS(PATH)\n%s", macros, either),
	}[way];
}
