/* A client whose answers about files the test gives one at a time. */
#pragma once

#include "tests/support/raw.h"

struct caller {
	struct raw raw;
	const char *folder;
	json_t *message;
};

/* Asks for the PTX of `source`, as FOLDER/k.cu. */
void caller_begin(struct caller *caller, const char *folder, const char *source);

/* Takes the next message. False for the reply. */
bool caller_hears_question(struct caller *caller);
void caller_answer(struct caller *caller);

/* Answers to the end, and returns the PTX. */
const char *caller_finish(struct caller *caller);
