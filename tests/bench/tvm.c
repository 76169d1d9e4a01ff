/* A large tree from the cache. */
#include "tests/bench/bench.h"

static void time_line(const char *line, struct samples *samples)
{
	REQUIRE(run("rm -rf out configured copy").status == 0);
	time_program((const char *[]){ "sh", "-c", line, nullptr }, samples);
}

void bench_tvm(const struct bench *)
{
	static struct samples hit, configure, copy;

	/* Real libraries, cut into pieces, compress as a build's output does. */
	REQUIRE(run("mkdir -p tree/include tree/lib && cd tree && seq 1000000 | split -l 100 -a 4 "
		    "- include/h && "
		    "cat /usr/lib/*/*.so.* 2>/dev/null | head -c 200000000 | split -b 25000000 - "
		    "lib/l && "
		    "echo 'int f(void) { return 1; }' >f.c")
			.status == 0);
	write_file("tree/CMakeLists.txt",
		   bytes_of("cmake_minimum_required(VERSION 4.4)\nproject(large C "
			    "CXX)\nadd_library(f SHARED f.c)\n"
			    "install(TARGETS f)\ninstall(DIRECTORY include lib DESTINATION .)\n"));
	sleep_ms(2100);
	REQUIRE(run("jitctl build-tvm tree -o kept").status == 0);
	for (int i = 0; i < 5; i++) {
		time_line("jitctl build-tvm tree -o out", &hit);
		time_line("cmake -S tree -B configured", &configure);
		time_line("cp -a kept copy", &copy);
	}
	REQUIRE(daemon_stat("hits") == 5);
	printf("%s", run("find kept -type f | wc -l | tr '\\n' ' '; echo files, $(du -sb kept | "
			 "cut -f1) bytes")
			     .out);
	printf("a hit %.0f ms, configuring %.0f, a copy %.0f", median(&hit) / 1000,
	       median(&configure) / 1000, median(&copy) / 1000);
	verdict_at_most(median(&hit) / (median(&configure) + 2 * median(&copy)), 1);
}
