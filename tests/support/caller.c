#include "tests/support/caller.h"

#include "client/lib/answer.h"
#include "tests/support/test.h"

void caller_begin(struct caller *caller, const char *folder, const char *source)
{
	caller->folder = folder;
	raw_open(&caller->raw);
	raw_send(&caller->raw, format("{'id':1,'method':'compile','attachments':[%zu],'params':{'"
				      "source':{'attachment':0},'language':'cuda',"
				      "'name':'%s/"
				      "k.cu','files':true,'emit':'ptx','options':'arch=90','output'"
				      ":'attachment'}}",
				      strlen(source), folder));
	raw_send_bytes(&caller->raw, bytes_of(source));
}

bool caller_hears_question(struct caller *caller)
{
	caller->message = raw_receive(&caller->raw);
	return json_object_get(caller->message, "method") != nullptr;
}

void caller_answer(struct caller *caller)
{
	struct wire wire;

	wire_init(&wire);
	answer_question(&wire, caller->raw.last,
			&(struct jitd_request){ .source = "", .language = JITD_CUDA }, nullptr,
			nullptr);
	raw_send_bytes(&caller->raw, text_bytes(&wire.unsent));
	wire_close(&wire, false);
}

const char *caller_finish(struct caller *caller)
{
	while (caller_hears_question(caller))
		caller_answer(caller);
	ck_assert_msg(caller->raw.last->attachment_count == 1, "%s", caller->raw.last->line->data);

	const char *ptx = format("%s", caller->raw.last->attachments[0]->data);

	raw_close(&caller->raw);
	return ptx;
}
