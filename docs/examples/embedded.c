/* Writes out the fatbin that the build put into this program; cuModuleLoadData() takes it as it is.
 */
#include <stdio.h>

extern const unsigned char scale_fatbin[];
extern const size_t scale_fatbin_size;

int main(void)
{
	return fwrite(scale_fatbin, scale_fatbin_size, 1, stdout) != 1;
}
