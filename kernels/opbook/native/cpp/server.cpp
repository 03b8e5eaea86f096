#include "server.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <vector>

namespace opbook {

std::string received, reply;
volatile int in_the_heap;
std::string (*who)() = [] { return std::string(); };
void (*on_bad_address)(const void*) = [](const void*) {};
void (*on_exit_call)(int);

namespace {

constexpr int MOST_FRAMES = 48, MOST_MESSAGE_BYTES = 1500;
int requests, replies;  // not FILEs, which a cell could find from stdout
long long token;        // of this call. It begins each line, so that a cell's own writes are not taken for replies
std::vector<const char*> kinds_reported;
double seconds_allowed;
std::string last_words;  // not a static of the handler, whose first use would allocate

void write_all(const std::string& bytes) {
    for (size_t done = 0; done < bytes.size();) {
        ssize_t count = write(replies, bytes.data() + done, bytes.size() - done);
        if (count < 0 && errno != EINTR) _exit(0);
        if (count > 0) done += count;
    }
}

// One line of tab-separated fields: the token, a tag, a kind, return addresses, one more address, and a message.
void send(const char* tag, const char* kind, std::string message, void** frames, int count, const void* other) {
    for (char& c : message)
        if (c == '\n') c = ' ';
    std::string line = printed("%lld\t%s\t%s\t", token, tag, kind);
    for (int i = 0; i < count; ++i) line += printed("%zu ", size_t(frames[i]));
    write_all(line + printed("\t%zu\t", size_t(other)) + message.substr(0, MOST_MESSAGE_BYTES) + "\n");
}

void on_signal(int number, siginfo_t* cause, void*) {
    static const char* kind;
    std::string& message = last_words;
    void* frames[MOST_FRAMES];
    int count = 0;
    if (number == SIGPROF && in_the_heap) {
        const itimerval shortly{{}, {0, 1000}};
        return void(setitimer(ITIMER_PROF, &shortly, nullptr));
    }
    if (!kind) {  // walking a broken stack can bring us here again
        kind = number == SIGPROF ? "timeout" : "crash";
        if (number == SIGSEGV || number == SIGBUS) on_bad_address(cause->si_addr);
        message = number == SIGPROF  ? format("it was still running after %g s. Can this loop end?", seconds_allowed)
                  : number == SIGFPE ? "@zero-divisor an integer is divided by zero"
                  : number == SIGSEGV || number == SIGBUS
                      ? "@bad-address it crashed on a bad address. Is a pointer wrong, a local array huge, or a "
                        "recursion endless?"
                      : format("it crashed: %s", strsignal(number));
        message = who() + message;
        count = backtrace(frames, MOST_FRAMES);
        frames[2] = static_cast<char*>(frames[2]) + 1;  // the interrupted instruction, as if it were a return address
    }
    send("finding", kind, message, frames, count, nullptr);
    _exit(1);
}

void catch_crashes() {
    static char spare_stack[1 << 18];
    stack_t stack{};
    stack.ss_sp = spare_stack;
    stack.ss_size = sizeof spare_stack;
    sigaltstack(&stack, nullptr);
    struct sigaction action {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF}) sigaction(number, &action, nullptr);
    rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    void* frame;
    backtrace(&frame, 1);  // the first call loads a library, which a signal handler should not
}

// The processor's time and not the clock's, so that a busy machine changes no verdict.
void allow(double seconds) {
    itimerval timer{};
    timer.it_value.tv_sec = time_t(seconds);
    timer.it_value.tv_usec = suseconds_t((seconds - time_t(seconds)) * 1e6);
    setitimer(ITIMER_PROF, &timer, nullptr);
    seconds_allowed = seconds;
}

void receive(void* into, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = read(requests, static_cast<char*>(into) + done, bytes - done);
        if (!count || (count < 0 && errno != EINTR)) _exit(0);
        if (count > 0) done += count;
    }
}

// The entry at address 0. Given a library or null, and a name, it returns a function.
int64_t find(const Word* words) {
    return int64_t(dlsym(words[0].pointer ? words[0].pointer : RTLD_DEFAULT, received.c_str()));
}

[[noreturn]] void serve() {
    for (std::vector<Word> words;;) {
        Word head[5];  // the entry, the seconds allowed, the numbers of words and of bytes that follow, and the token
        receive(head, sizeof head);
        token = head[4].integer;
        words.resize(head[2].integer);
        received.resize(head[3].integer);
        receive(words.data(), words.size() * sizeof(Word));
        receive(received.data(), received.size());
        reply.clear();
        kinds_reported.clear();
        int64_t result = 0;
        allow(head[1].real);
        try {
            result = (head[0].pointer ? reinterpret_cast<decltype(&find)>(head[0].pointer) : find)(words.data());
        } catch (const std::bad_alloc& error) {
            send("threw", "bad_alloc", error.what(), nullptr, 0, nullptr);
        } catch (const std::exception& error) {
            send("threw", "exception", error.what(), nullptr, 0, nullptr);
        } catch (...) {
            send("threw", "exception", "something that is not a std::exception was thrown", nullptr, 0, nullptr);
        }
        allow(0);
        fflush(nullptr);
        write_all(printed("%lld\tdone\t%lld\t%zu\n", token, static_cast<long long>(result), reply.size()) + reply);
        // What a check has uploaded must not be left where host code could find it.
        received.assign(received.size(), 0), reply.assign(reply.size(), 0);
    }
}

}  // namespace

std::string printed(const char* pattern, ...) {
    char text[900];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    return text;
}

std::string format(const char* pattern, ...) {
    std::string message = std::string("\1") + pattern;
    va_list arguments;
    va_start(arguments, pattern);
    for (const char* at = pattern; (at = strchr(at, '%'));) {
        const std::string field(at, strcspn(at, "sgdux") + 1);
        const char* style = field.c_str();
        message += '\2';
        if (field == "%s")
            message += va_arg(arguments, const char*);
        else if (field == "%g")
            message += printed(style, va_arg(arguments, double));
        else if (strpbrk(style, "lzt"))
            message += printed(style, va_arg(arguments, long long));
        else
            message += printed(style, va_arg(arguments, int));
        at += field.size();
    }
    va_end(arguments);
    return message + '\3';
}

bool reported(const char* kind) {
    for (const char* each : kinds_reported)
        if (each == kind || !strcmp(each, kind)) return true;
    return false;
}

// gdb stops here.
OPBOOK_EXPORT __attribute__((noinline)) void opbook_on_finding() { asm volatile(""); }

void report(const char* kind, const std::string& message, const void* other, const void* place) {
    if (reported(kind)) return;
    kinds_reported.push_back(kind);
    void* frames[MOST_FRAMES] = {const_cast<void*>(place)};
    send("finding", kind, who() + message, frames, place ? 1 : backtrace(frames, MOST_FRAMES), other);
    if (strncmp(kind, "note:", 5)) opbook_on_finding();
}

void stop(const char* kind, const std::string& message, const void* other, const void* place) {
    kinds_reported.clear();
    report(kind, message, other, place);
    fflush(nullptr);
    _exit(1);
}

}  // namespace opbook

OPBOOK_ENTRY(opbook_load) {
    void* library = dlopen(opbook::received.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) opbook::reply = dlerror();
    return int64_t(library);
}

// Given a function, where its library was put.
OPBOOK_ENTRY(opbook_base) {
    Dl_info found{};
    dladdr(words[0].pointer, &found);
    return int64_t(found.dli_fbase);
}

// What `assert` calls. A lesson's stub is an assertion that fails.
OPBOOK_EXPORT void __assert_fail(const char* condition, const char*, unsigned, const char*) noexcept {
    if (strstr(condition, "not written yet")) {
        opbook::who = [] { return std::string(); };
        opbook::stop("unanswered", "this part is not written yet");
    }
    opbook::stop("exception", opbook::format("assert(%s) fails", condition));
}

// In place of the C library's, since the process has to say why it ends.
OPBOOK_EXPORT void exit(int status) noexcept {
    if (opbook::on_exit_call) opbook::on_exit_call(status);
    opbook::stop("exit", opbook::format("@exit the program calls exit(%d)", status));
}

int main(int, char** argv) {
    opbook::requests = atoi(argv[1]);
    opbook::replies = atoi(argv[2]);
    // Short strings would lie among the engine's variables, which no copy may reach.
    opbook::received.reserve(64), opbook::reply.reserve(64);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    opbook::catch_crashes();
    opbook::serve();
}
