/* What reading a batch file adds to the library's batch call. */
#include <stdlib.h>

#include "tests/bench/bench.h"

constexpr int HITS = 10000;
constexpr int DISTINCT = 100;

void bench_batch(const struct bench *bench)
{
	static struct jitd_request requests[HITS];
	static struct jitd_result *results[HITS];

	printf("%-43s %9s %9s\n", "", "jitctl ms", "libjitd ms");
	for (size_t n = 0; n < 4; n++) {
		static struct samples ours, theirs;
		const struct input *input = input_named(bench, n < 2 ? "saxpy.ptx" : "softmax.ptx");
		const bool is_inline = n % 2;
		struct text file = {};

		for (size_t i = 0; i < HITS; i++) {
			requests[i] = i < DISTINCT ? ptx_request(bench, unseen(input->ptx.data))
						   : requests[i % DISTINCT];
			if (i < DISTINCT)
				write_file(format("%zu.ptx", i), bytes_of(requests[i].source));
			text_format(&file, "{\"options\":\"%s\"", requests[i].options);
			text_add_string_member(&file, is_inline ? "source" : "file",
					       is_inline ? requests[i].source
							 : format("%zu.ptx", i % DISTINCT));
			text_add(&file, "}\n");
		}
		write_file("batch", text_bytes(&file));
		text_fini(&file);
		REQUIRE(run("jitctl batch batch").status == 0);
		ours.count = theirs.count = 0;
		for (int round = 0; round < 9; round++) {
			time_program((const char *[]){ "jitctl", "batch", "batch", "--require-hit",
						       nullptr },
				     &ours);

			const double start = now_us();

			REQUIRE(jitd_compile_batch(bench->client, requests, HITS, -1, results) ==
				JITD_OK);
			sample(&theirs, start);
			for (size_t i = 0; i < HITS; i++)
				jitd_result_free(results[i]);
		}
		printf("%-12s %-30s %9.1f %9.1f", input->name,
		       is_inline ? "sources in the lines" : "sources in files",
		       median(&ours) / 1000, median(&theirs) / 1000);
		verdict_at_most(median(&ours) / median(&theirs), 1.5);
	}
}
