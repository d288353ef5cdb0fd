// Linked into each shared library with --wrap, so that its static objects are never destroyed.
// Other threads may still be using them, or LLVM's, while the process exits.

extern "C" [[gnu::visibility("hidden")]] int __wrap___cxa_atexit(void (* /*destroy*/)(void*),
                                                                 void* /*object*/,
                                                                 void* /*library*/) {
  return 0;
}
