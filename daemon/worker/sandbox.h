/*
 * What a worker may still do once it has its first job: read the toolkit's headers, and use its
 * user's scratch folder. It can open no other file, reach no network, and start or signal no
 * process.
 */
#pragma once

#include "protocol/error.h"

/* "full", "landlock", "seccomp" or "none": what this kernel offers. */
const char *sandbox_level(void);
/* In the parent: lets workers read a folder, and whatever the links in it lead to. */
void sandbox_allow(const char *folder);
/* Fails if a layer that the kernel offers cannot be set up. `scratch` may be empty. */
int sandbox_enter(const char *scratch, struct error *err);
