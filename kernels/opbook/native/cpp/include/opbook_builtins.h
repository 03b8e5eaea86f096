// g++ expands its built-in copies in place, after it has instrumented the code. These make them calls, which are seen.
#pragma once

#include <string.h>

#define __builtin_memcpy(...) ::memcpy(__VA_ARGS__)
#define __builtin_memmove(...) ::memmove(__VA_ARGS__)
#define __builtin_memset(...) ::memset(__VA_ARGS__)
