/* Compiles a kernel through libjitd. Build: cc compile.c $(pkg-config --cflags --libs jitd) */
#include <jitd.h>
#include <stdio.h>

static const char ptx[] = ".version 8.0\n"
			  ".target sm_80\n"
			  ".address_size 64\n"
			  ".visible .entry answer(.param .u64 out) {\n"
			  "	.reg .b64 %to;\n"
			  "	ld.param.u64 %to, [out];\n"
			  "	st.u32 [%to], 42;\n"
			  "	ret;\n"
			  "}\n";

int main(void)
{
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_request request = JITD_REQUEST_INIT;
	size_t size;
	size_t count;

	request.source = ptx;
	request.options = "arch=sm_90, maxrregcount=32";

	struct jitd_result *result = jitd_compile(client, &request, 60000);
	const struct jitd_kernel *kernels = jitd_result_kernels(result, &count);
	int failed = jitd_result_status(result) != JITD_OK;

	/* The output is what cuModuleLoadData() takes. */
	if (jitd_result_output(result, &size))
		printf("%zu bytes, %s\n", size,
		       jitd_result_cache(result) == JITD_CACHE_HIT ? "from the cache" : "compiled");
	for (size_t i = 0; i < count; i++)
		printf("%s: %u registers\n", kernels[i].name, kernels[i].registers);
	if (failed)
		fprintf(stderr, "%s\n", jitd_result_message(result));
	jitd_result_free(result);
	jitd_client_free(client);
	return failed;
}
