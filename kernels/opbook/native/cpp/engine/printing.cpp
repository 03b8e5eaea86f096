// What a cell calls in place of the C library's printing. That is not instrumented, so it must give nothing back of the
// memory that it reads: neither a count of characters, nor the characters themselves in a buffer.
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <map>

#include "simulator.h"

namespace opbook {
namespace {

char buffers[2][BUFSIZ];  // a cell cannot read the engine's memory

// An answer could make up a FILE, or point a real one at a buffer of its own.
FILE* genuine(FILE* file) {
    if (!watching) return file;
    if (file != stderr) file = stdout;
    return fflush(file), setvbuf(file, buffers[file == stderr], _IOLBF, BUFSIZ), file;
}

int quiet_vfprintf(FILE* file, const char* pattern, va_list arguments) {
    for (const char* at = pattern; (at = strchr(at, '%')) && *++at; ++at)
        if (*(at += strspn(at, "0123456789$#*+-.' ILZhjlqtz")) == 'n' || !*at) return 0;
    return vfprintf(genuine(file), pattern, arguments), 0;
}
int quiet_vprintf(const char* pattern, va_list arguments) { return quiet_vfprintf(stdout, pattern, arguments); }
int quiet_fprintf(FILE* file, const char* pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern), quiet_vfprintf(file, pattern, arguments), va_end(arguments);
    return 0;
}
int quiet_printf(const char* pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern), quiet_vprintf(pattern, arguments), va_end(arguments);
    return 0;
}
int quiet_fputs(const char* text, FILE* file) { return fputs(text, genuine(file)), 0; }
int quiet_puts(const char* text) { return quiet_printf("%s\n", text); }
int quiet_fputc(int character, FILE* file) { return fputc(character, genuine(file)); }
int quiet_putchar(int character) { return quiet_fputc(character, stdout); }
int quiet_fflush(FILE* file) { return fflush(file ? genuine(file) : file); }
size_t quiet_fwrite(const void* from, size_t size, size_t count, FILE* file) {
    return fwrite(from, size, count, genuine(file));
}
void quiet_perror(const char* text) {
    quiet_fprintf(stderr, "%s%s%s\n", text ? text : "", text && *text ? ": " : "", strerror(errno));
}

}  // namespace

void* quiet_version(const std::string& name) {
    static const std::map<std::string, void*> versions{
        {"printf", (void*)quiet_printf},   {"fprintf", (void*)quiet_fprintf}, {"vfprintf", (void*)quiet_vfprintf},
        {"vprintf", (void*)quiet_vprintf}, {"puts", (void*)quiet_puts},       {"fputs", (void*)quiet_fputs},
        {"putc", (void*)quiet_fputc},      {"fputc", (void*)quiet_fputc},     {"putchar", (void*)quiet_putchar},
        {"fflush", (void*)quiet_fflush},   {"fwrite", (void*)quiet_fwrite},   {"perror", (void*)quiet_perror}};
    return versions.count(name) ? versions.at(name) : nullptr;
}

void wipe_printing() { fflush(nullptr), memset(buffers, 0, sizeof buffers); }

}  // namespace opbook
