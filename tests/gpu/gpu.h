/* What the tests on a GPU share. Each opens the driver itself, as a user's program would. */
#pragma once

#include "daemon/loader/driver.h"
#include "tests/support/test.h"

#define CUDA(call) ck_assert_int_eq(driver.call, CUDA_SUCCESS)

/* For add_tests(). */
const char *gpu_obstacle(void);
void use_gpu(void);

/* Launches a saxpy, and requires the right values. */
void check_saxpy_function(CUfunction function);
void check_saxpy(const void *binary);
