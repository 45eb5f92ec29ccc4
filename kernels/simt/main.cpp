// The process in which simt runs kernels. spark_gpu/device/simt.py is the other end.
//
// Device memory has its addresses only here, and host memory is absent, as on a real GPU.
#include <dlfcn.h>
#include <signal.h>
#include <sys/time.h>
#include "simt/scheduler.h"

constexpr int SECONDS_FOR_A_KERNEL = SIMT_SECONDS;

// Followed by the library's path, the kernel's name, the arguments and the allocations.
struct Request {
  uint64_t blocks, wave, seed, memory_used;
  uint64_t path_bytes, name_bytes, argument_bytes, allocation_bytes;
};

struct Allocation {
  void* address;
  size_t size;
};

#ifndef SIMT_ADDRESS_SANITIZER
// Kernels are built with a few of UBSan's checks. These stand in for its library, so that simt
// needs nothing but a compiler. The details of each check begin with its place.
#define ON_UNDEFINED(check, message)                                              \
  void on_##check(const Place* place) __asm__("__ubsan_handle_" #check "_abort"); \
  void on_##check(const Place* place) { fail(message " at %s:%d", place->file, place->line); }
ON_UNDEFINED(type_mismatch_v1, "misaligned access")
ON_UNDEFINED(add_overflow, "signed overflow")
ON_UNDEFINED(sub_overflow, "signed overflow")
ON_UNDEFINED(mul_overflow, "signed overflow")
ON_UNDEFINED(negate_overflow, "signed overflow")
ON_UNDEFINED(divrem_overflow, "division by zero or signed overflow")
ON_UNDEFINED(shift_out_of_bounds, "shift out of range")
#endif

static void on_signal(int signal, siginfo_t* details, void*) {
  if (signal == SIGVTALRM) fail("no end after %d seconds", SECONDS_FOR_A_KERNEL);
  fail("access to %p, which is not device memory", details->si_addr);
}

static void handle_signals() {
  static char spare_stack[1 << 16];  // a lane may have overrun its own
  const stack_t stack = {spare_stack, 0, sizeof(spare_stack)};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGVTALRM, &action, nullptr);
#ifndef SIMT_ADDRESS_SANITIZER  // whose own report says more
  sigaction(SIGSEGV, &action, nullptr);
  sigaction(SIGBUS, &action, nullptr);
#endif
}

// The next `size` bytes and a terminating zero, in new memory. Exits when the device has gone.
static char* receive(size_t size) {
  char* bytes = static_cast<char*>(calloc(size + 1, 1));
  if (fread(bytes, 1, size, stdin) != size) _exit(0);
  return bytes;
}

static void* find(const char* path, const char* prefix, const char* kernel) {
  void* library = dlopen(path, RTLD_NOW);
  if (!library) fail("%s", dlerror());
  char symbol[512];
  snprintf(symbol, sizeof(symbol), "%s%s", prefix, kernel);
  void* found = dlsym(library, symbol);
  if (!found) fail("the source has no kernel named %s", kernel);
  return found;
}

static void serve_one_launch(char* memory) {
  Request request;
  if (fread(&request, sizeof(request), 1, stdin) != 1) _exit(0);
  char* path = receive(request.path_bytes);
  char* name = receive(request.name_bytes);
  char* arguments = receive(request.argument_bytes);
  auto* allocations = reinterpret_cast<Allocation*>(receive(request.allocation_bytes));

  const size_t words = *static_cast<uint64_t*>(find(path, "words_of_", name));
  const size_t given = request.argument_bytes / 8;
  if (words != given) fail("%s takes %zu words, but was given %zu", name, words, given);

  forbid(memory, request.memory_used);
  for (size_t at = 0; at < request.allocation_bytes / sizeof(Allocation); at++) {
    permit(allocations[at].address, allocations[at].size);
  }

  const itimerval limit = {{0, 0}, {SECONDS_FOR_A_KERNEL, 0}};
  setitimer(ITIMER_VIRTUAL, &limit, nullptr);
  run({reinterpret_cast<void (*)(const void*)>(find(path, "kernel_", name)), arguments,
       int(request.blocks), int(request.wave), request.seed, memory, memory + request.memory_used});

  free(path);
  free(name);
  free(arguments);
  free(allocations);
  fflush(stdout);  // for anyone who debugs a kernel with __builtin_printf
  if (write(STDIN_FILENO, "", 1) != 1) _exit(0);
}

// Takes the descriptor, address and size of device memory. Standard input is a socket.
int main(int, char** arguments) {
  void* address = reinterpret_cast<void*>(strtoull(arguments[2], nullptr, 10));
  const size_t size = strtoull(arguments[3], nullptr, 10);
  if (mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED, atoi(arguments[1]), 0) != address) {
    fail("cannot map device memory at %p", address);
  }
  handle_signals();
  while (true) serve_one_launch(static_cast<char*>(address));
}
